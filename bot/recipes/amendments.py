"""Working out what to add to a candidate that does not work. Pure."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from datetime import date
from typing import Any

from bot.config import Config, parse_config
from bot.languages import LANGUAGES, collect
from bot.workspace import Recipe

FAILURE = "what the failure asked for"
_REMEDIES = collect(lambda language: language.remedies)
_UNAVAILABLE = re.compile(r"E: (?:Unable to locate package |Package ')([a-z0-9.+-]+)")


@dataclass(frozen=True)
class Amendment:
    source: str
    """Where its values come from, for messages."""
    values: dict[str, Any]
    """Config, by key."""
    unavailable: tuple[str, ...] = ()
    """The system packages to leave out. CI names Ubuntu's, some of which Debian lacks."""


def for_failure(cause: str, paths: Collection[str] = ()) -> Amendment | None:
    """Return the config that a failure's text asks for, in a repository that has these files."""
    own = collect(lambda language: language.remedies_for(paths))
    matches = ((re.search(sign, cause), line) for sign, line in (*_REMEDIES, *own))
    values: dict[str, Any] = {}
    for config in (parse_config(found.expand(line).encode()) for found, line in matches if found):
        values |= merged(values, config.model_dump(mode="json", exclude_unset=True))
    unavailable = tuple(_UNAVAILABLE.findall(cause))
    amendment = Amendment(FAILURE, values, unavailable)
    return amendment if values or unavailable else None


def for_date(config: Config, recipe: Recipe, day: date) -> Amendment | None:
    """Return the settings that install the packages of a past day, and the tools if unpinned."""
    runners = {suite.runner for suite in recipe.suites}
    used = [each for each in LANGUAGES.values() if runners & each.runners.keys()]
    names = sorted({each.resolve_before for each in used} - {"", *config.env})
    tools = (each.usual_version(day) for each in used if each.usual_version)
    values = {
        "env": dict.fromkeys(names, day.isoformat()),
        "versions": {tool: version for tool, version in tools if tool not in config.versions},
    }
    return Amendment("the commit's date", {k: v for k, v in values.items() if v}) if names else None


def merged(old: dict[str, Any], new: dict[str, Any]) -> dict[str, Any]:
    """Return the keys of `new`, with its mappings and lists added to those of `old`."""
    return {
        key: old.get(key, {}) | value
        if isinstance(value, dict)
        else tuple(dict.fromkeys([*old.get(key, ()), *value]))
        for key, value in new.items()
    }
