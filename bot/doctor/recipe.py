"""Rendering of a recipe as a reprobot.yml that can be committed."""

from dataclasses import replace
from typing import Any

import yaml

from bot.config import Config, parse_config
from bot.errors import ReprobotError
from bot.git import Mirror
from bot.languages.detect import find_recipe
from bot.recipes.candidates import MANIFESTS, Candidate
from bot.text import printable
from bot.workspace import Recipe

_DETECTED = ("setup", "build", "test")


async def as_yaml(mirror: Mirror, rev: str, given: Config, candidate: Candidate) -> str:
    """Return the config as YAML, with the source of each key that is not in the `given` one.

    A detected key is a comment unless it means the same when written down: Reprobot wraps a given
    `setup` in steps of its own, for example.
    """
    recipe = candidate.recipe
    written: dict[str, Any] = candidate.config.model_dump(mode="json", exclude_unset=True)
    found = {
        "setup": list(recipe.setup),
        "build": list(recipe.build),
        "test": [suite.model_dump(mode="json", exclude_defaults=True) for suite in recipe.suites],
    }
    comments = []
    for key in _DETECTED:
        if not found[key] or found[key] == written.get(key):
            continue
        if await _yields_recipe(mirror, rev, written | {key: found[key]}, recipe):
            written[key] = found[key]
        else:
            how = "With its own steps" if key in written else "While this is left out"
            comments += [f"{how}, Reprobot runs:", *_dump({key: found[key]}).splitlines()]
    parts = [f"# {line}\n" for line in comments]
    for key in (key for key in Config.model_fields if key in written):
        if key in candidate.sources or key not in given.model_fields_set:
            files = ", ".join(candidate.sources.get(key, [MANIFESTS]))
            parts.append(f"# From {' '.join(printable(files).split())}\n")
        parts.append(_dump({key: written[key]}))
    return "".join(parts)


def origin(config: Config, path: str) -> str:
    """Describe which parts of the recipe came from the config and which were detected."""
    given = [key for key in _DETECTED if key in config.model_fields_set]
    if not given:
        return "It was detected from the repository's files."
    rest = "" if len(given) == len(_DETECTED) else ", and the rest was detected"
    return f"{', '.join(f'`{key}`' for key in given)} came from {path}{rest}."


async def _yields_recipe(mirror: Mirror, rev: str, keys: dict[str, Any], recipe: Recipe) -> bool:
    try:
        other = await find_recipe(mirror, rev, parse_config(_dump(keys).encode()))
    except ReprobotError:
        return False
    # These two fields affect only messages, not the commands that run.
    return replace(other, untested=recipe.untested, needs=recipe.needs) == recipe


class _Dumper(yaml.SafeDumper):
    def represent_scalar(self, tag: str, value: Any, style: str | None = None) -> yaml.ScalarNode:
        return super().represent_scalar(tag, value, "|" if "\n" in value else style)

    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, False)


def _dump(keys: dict[str, Any]) -> str:
    return yaml.dump(keys, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=10_000)
