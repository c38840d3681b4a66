"""Listing the recipes to try for a repository, best first."""

import asyncio
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, timedelta
from functools import cached_property, partial
from typing import Any

from bot.config import Config, Suite
from bot.errors import ConfigError
from bot.git import Mirror
from bot.languages.base.detector import Files
from bot.languages.detect import read_files, recipe_for
from bot.languages.survey import Survey
from bot.recipes.amendments import Amendment, merged
from bot.recipes.declared import Declared, declared_in, is_read
from bot.workspace import NoRecipe, Recipe

MANIFESTS = "the manifests"

_Suites = Mapping[str, Sequence[Suite]]


@dataclass(frozen=True)
class Candidate:
    """A recipe that is worth trying, and where its parts come from."""

    name: str
    """What it is made from, for messages."""
    config: Config
    """The repository's config, with the keys that were read from elsewhere."""
    sources: Mapping[str, Sequence[str]]
    """The files that each of those keys was read from."""
    recipe_for: Callable[[Config], Recipe]
    paths: Collection[str] = ()
    """The repository's files."""
    is_last_resort: bool = False
    """Whether it only leaves out parts of an earlier one, and so helps only if that cannot run."""
    amendments: tuple[Amendment, ...] = ()

    @cached_property
    def recipe(self) -> Recipe:
        return self.recipe_for(self.config)

    def amended(self, amendment: Amendment | None) -> "Candidate | None":
        """Add an amendment. Return None without one, or where the config itself has decided."""
        if not amendment or self.config.setup is not None:
            return None
        decided = self.config.model_fields_set - self.sources.keys() - {"env"}
        values = {key: value for key, value in amendment.values.items() if key not in decided}
        sources = {key: [*self.sources.get(key, ()), amendment.source] for key in values}
        config = self.config.model_copy(update=merged(dict(self.config), values))
        if "system_packages" in self.sources:
            kept = (each for each in config.system_packages if each not in amendment.unavailable)
            config = config.model_copy(update={"system_packages": tuple(kept)})
        return replace(
            self,
            config=config,
            sources={**self.sources, **sources},
            is_last_resort=False,
            amendments=(*self.amendments, amendment),
        )


async def day_after(mirror: Mirror, commit: str) -> date:
    """Return the first day after a commit was made, in UTC."""
    seconds = await mirror.git("log", "-1", "--format=%ct", "--end-of-options", commit)
    return datetime.fromtimestamp(int(seconds.text), UTC).date() + timedelta(days=1)


async def find_candidates(
    mirror: Mirror, base: str, config: Config, manifests: str | None = None
) -> list[Candidate]:
    """Return the candidates for `base`, or for that with other `manifests`. Raises NoRecipe."""
    files, declared = await read_files(mirror, base, is_read), Declared()
    if config.setup is None:
        declared = await asyncio.to_thread(declared_in, files, await day_after(mirror, base))
    files = await read_files(mirror, manifests) if manifests else files
    return await asyncio.to_thread(candidates_for, files, config, declared)


def candidates_for(files: Files, config: Config, declared: Declared) -> list[Candidate]:
    """Return the distinct candidates. As a rule, the detected commands come before CI's own."""
    unrun = () if config.has_recipe else Survey(files).unrun(lambda *_: False)
    languages: _Suites = {each.language: [] for each in unrun if each.are_essential}
    setup = declared.values
    portable = {key: setup[key] for key in setup if key not in ("system_packages", "services")}
    tools = {key: setup[key] for key in setup if key in ("versions", "env")}
    origin = "CI's set-up" if setup else MANIFESTS
    make = partial(_candidate, files, config, declared)
    built = (
        make("CI's set-up and build", setup, {**languages, **dict.fromkeys(declared.suites, ())}),
        make("CI's set-up and commands", setup, {**languages, **declared.suites}),
    )
    best = [
        make(origin, setup, languages),
        *(each and _with_build(each, declared) for each in built),
    ]
    if declared.runs_more:
        best.insert(0, best.pop())
    lesser = [
        make(f"{origin}, without system packages", portable, languages, is_last_resort=True),
        make(f"{origin}, for the main language", setup, is_last_resort=True),
        make("CI's tools", tools, is_last_resort=True),
    ]
    plain = [Candidate(MANIFESTS, config, {}, partial(recipe_for, files), files)]
    try:
        detected = [plain[0].recipe]
    except NoRecipe:
        if not any(best):
            raise
        plain, detected = [], []
    last_resorts = [each for each in lesser if each and each.recipe not in detected]
    first = plain if config.has_recipe else []
    return _distinct([*first, *filter(None, best), *last_resorts, *plain])


def _candidate(
    files: Files,
    config: Config,
    declared: Declared,
    name: str,
    values: Mapping[str, Any],
    suites: _Suites | None = None,
    *,
    is_last_resort: bool = False,
) -> Candidate | None:
    """Make a candidate in which `values` and `suites` fill in what the config leaves out."""
    read = {key: value for key, value in values.items() if key not in config.model_fields_set}
    if "system_packages" not in read:  # those have the services' programs
        read.pop("services", None)
    if "env" in values:
        read["env"] = values["env"] | config.env
    has_commands = suites and any(suites.values()) and not config.test
    sources = {key: declared.sources[key] for key in ([*read, "test"] if has_commands else read)}

    def make_recipe(given: Config) -> Recipe:
        recipe = recipe_for(files, given, suites)
        return replace(recipe, command_files=tuple(sources.get("test", ())))

    candidate = Candidate(
        name, config.model_copy(update=read), sources, make_recipe, files, is_last_resort
    )
    try:
        _ = candidate.recipe  # it is made on first use, which may fail
    except (NoRecipe, ConfigError):
        return None
    return candidate


def _with_build(candidate: Candidate, declared: Declared) -> Candidate:
    """Add CI's build steps to the detected ones."""
    if not declared.build or candidate.config.build is not None:
        return candidate
    build = tuple(dict.fromkeys([*candidate.recipe.build, *declared.build]))
    return replace(
        candidate,
        config=candidate.config.model_copy(update={"build": build}),
        sources={**candidate.sources, "build": declared.sources["build"]},
    )


def _distinct(candidates: Iterable[Candidate]) -> list[Candidate]:
    kept: list[Candidate] = []
    for each in candidates:
        if all(each.recipe != other.recipe for other in kept):
            kept.append(each)
    return kept
