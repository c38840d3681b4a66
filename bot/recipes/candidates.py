"""Listing the recipes to try for a repository, best first."""

import asyncio
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import Any

from bot.config import Config, Suite
from bot.errors import ConfigError
from bot.git import Mirror
from bot.languages import LANGUAGES
from bot.languages.base.detector import Files
from bot.languages.detect import read_files, recipe_for
from bot.languages.survey import Survey
from bot.recipes.declared import Declared, declared_in, is_read
from bot.workspace import NoRecipe, Recipe

MANIFESTS = "the manifests"

_Suites = Mapping[str, Sequence[Suite]]


@dataclass(frozen=True)
class Candidate:
    name: str
    """What it is made from, for messages."""
    config: Config
    """The repository's config, with the keys that were read from elsewhere."""
    recipe: Recipe
    sources: Mapping[str, Sequence[str]]
    """The files that each of those keys was read from."""
    is_last_resort: bool = False
    """Whether it only leaves out parts of an earlier one, and so helps only if that cannot run."""


async def find_candidates(
    mirror: Mirror, base: str, config: Config, manifests: str | None = None
) -> list[Candidate]:
    """Return the candidates for `base`, or for that with other `manifests`. Raises NoRecipe."""
    files = await read_files(mirror, base, is_read)
    declared = (
        Declared() if config.setup is not None else await asyncio.to_thread(declared_in, files)
    )
    files = await read_files(mirror, manifests) if manifests else files
    return await asyncio.to_thread(candidates_for, files, config, declared)


def candidates_for(files: Files, config: Config, declared: Declared) -> list[Candidate]:
    """Return the distinct candidates. Those that keep the detected runner come before CI's own."""
    unrun = () if config.has_recipe else Survey(files).unrun(lambda *_: False)
    languages: _Suites = {each.language: [] for each in unrun if each.are_essential}
    setup = declared.values
    # CI names Ubuntu's packages, some of which Debian lacks.
    portable = {key: setup[key] for key in setup if key not in ("system_packages", "services")}
    tools = {key: setup[key] for key in setup if key in ("versions", "env")}
    origin = "CI's set-up" if setup else MANIFESTS
    make = partial(_candidate, files, config, declared)
    own = make("CI's set-up and commands", setup, {**languages, **declared.suites})
    best = [make(origin, setup, languages), own and _with_build(own, declared)]
    lesser = [
        make(f"{origin}, without system packages", portable, languages),
        make(f"{origin}, for the main language", setup),
        make("CI's tools", tools),
    ]
    try:
        plain = [Candidate(MANIFESTS, config, recipe_for(files, config), {})]
    except NoRecipe:
        if not any(best):
            raise
        plain = []
    last_resorts = [
        replace(each, is_last_resort=True)
        for each in lesser
        if each and all(each.recipe != other.recipe for other in plain)
    ]
    first = plain if config.has_recipe else []
    return _distinct([*first, *filter(None, best), *last_resorts, *plain])


def _candidate(
    files: Files,
    config: Config,
    declared: Declared,
    name: str,
    values: Mapping[str, Any],
    suites: _Suites | None = None,
) -> Candidate | None:
    """Make a candidate in which `values` and `suites` fill in what the config leaves out."""
    read = {key: value for key, value in values.items() if key not in config.model_fields_set}
    if "system_packages" not in read:  # those have the services' programs
        read.pop("services", None)
    if "env" in values:
        read["env"] = values["env"] | config.env
    merged = config.model_copy(update=read)
    try:
        recipe = recipe_for(files, merged, suites)
    except (NoRecipe, ConfigError):
        return None
    has_commands = suites and any(suites.values()) and not config.test
    keys = [*read, "test"] if has_commands else read
    if has_commands:
        recipe = replace(recipe, command_files=tuple(declared.sources["test"]))
    return Candidate(name, merged, recipe, {key: declared.sources[key] for key in keys})


async def as_of_commit(candidate: Candidate, mirror: Mirror, commit: str) -> Candidate | None:
    """Return the candidate with its dependencies resolved as on the day after the commit.

    Returns None if none of its installers can do that, or if the config has its own set-up.
    """
    runners = {suite.runner for suite in candidate.recipe.suites}
    used = (each for each in LANGUAGES.values() if runners & each.runners.keys())
    names = {
        each.resolve_before for each in used if each.resolve_before
    } - candidate.config.env.keys()
    if not names or candidate.config.setup is not None:
        return None
    seconds = await mirror.git("log", "-1", "--format=%ct", "--end-of-options", commit)
    day = (datetime.fromtimestamp(int(seconds.text), UTC) + timedelta(days=1)).date()
    env = dict.fromkeys(sorted(names), day.isoformat())
    return Candidate(
        f"{candidate.name}, with the packages of the commit's date",
        candidate.config.model_copy(update={"env": candidate.config.env | env}),
        replace(candidate.recipe, env={**candidate.recipe.env, **env}),
        {**candidate.sources, "env": [*candidate.sources.get("env", ()), "the commit's date"]},
    )


def _with_build(candidate: Candidate, declared: Declared) -> Candidate:
    """Add CI's build steps to the detected ones."""
    if not declared.build or candidate.config.build is not None:
        return candidate
    build = tuple(dict.fromkeys([*candidate.recipe.build, *declared.build]))
    return replace(
        candidate,
        config=candidate.config.model_copy(update={"build": build}),
        recipe=replace(candidate.recipe, build=build),
        sources={**candidate.sources, "build": declared.sources["build"]},
    )


def _distinct(candidates: Iterable[Candidate]) -> list[Candidate]:
    kept: list[Candidate] = []
    for each in candidates:
        if all(each.recipe != other.recipe for other in kept):
            kept.append(each)
    return kept
