"""Reading a repository's config from the mirror, and detecting its recipe."""

import asyncio
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cache

from bot.config import PATHS, Config, Suite, parse_config
from bot.errors import ConfigError
from bot.git.mirror import Mirror
from bot.languages import LANGUAGES, RUNNERS
from bot.languages.base.detector import Detector, Files, validate_suite_path
from bot.languages.base.language import Language
from bot.languages.generic import LANGUAGE as GENERIC
from bot.languages.runners import languages_run_by
from bot.languages.survey import Survey
from bot.workspace.recipe import NoRecipe, Recipe
from bot.workspace.system_packages import with_system_packages

# Not `looks_like_a_test`: a lone test_x.sh must not rule out the `script` runner, and `t/` does.
_LOOKS_LIKE_A_TEST = re.compile(r"(^|/)(tests?|specs?|t|__tests__)/|[._-](test|spec)s?\.\w+$")


async def read_config(mirror: Mirror, rev: str) -> Config:
    """Read the config at `rev`, or the defaults if there is no file. Raises ConfigError."""
    for path in PATHS:
        if (data := await mirror.read(rev, path)) is not None:
            return parse_config(data, path)
    return Config()


async def read_files(
    mirror: Mirror, rev: str, also: Callable[[str], bool] = lambda _: False
) -> Files:
    """Return every path at `rev`, with the text of the manifests and of those that `also` takes."""
    entries = await mirror.files(rev)
    wanted = (path for path in entries if _is_manifest(path) or also(path))
    texts = await mirror.texts(entries, await asyncio.to_thread(list, wanted))
    return dict.fromkeys(entries, "") | texts


async def find_recipe(mirror: Mirror, rev: str, config: Config) -> Recipe:
    """Build the recipe from the config and the manifests alone. Raises NoRecipe."""
    return await asyncio.to_thread(recipe_for, await read_files(mirror, rev), config)


def recipe_for(
    files: Files, config: Config, found: Mapping[str, Sequence[Suite]] | None = None
) -> Recipe:
    """Build the recipe from the config, detecting whatever it leaves out. Raises NoRecipe.

    If the config has no suite, the main language is tested, and so are those in `found`: each with
    the suites given there, or else with those that are detected.
    """
    main = max(_detectors().values(), key=lambda each: each.weight(files))
    suites: dict[Detector, list[Suite]] = {}
    generic = [_checked(suite, files) for suite in config.test if suite.runner in GENERIC.runners]
    for suite in config.test:
        if suite.runner not in GENERIC.runners:
            suites.setdefault(_detector_of(suite) or main, []).append(suite)
    # A config that gives its own set-up and a generic runner leaves nothing to detect.
    if not suites and main.weight(files) and not (generic and config.setup is not None):
        suites[main] = []
    if found and not config.test:
        suites |= {
            d: list(found[each.name]) for each, d in _detectors().items() if each.name in found
        }
    parts = [
        each.detect(files, config.model_copy(update={"test": tuple(own)}))
        for each, own in suites.items()
    ]
    if generic and len(generic) == len(config.test):
        parts = [part for part in parts if part and all(map(_sets_up_generic, part.suites))]
    recipe = _merge_recipes([part for part in parts if part], config)
    if generic:
        own = recipe.suites if len(generic) < len(config.test) else ()
        recipe = replace(recipe, suites=(*own, *generic), untested=())
    if not recipe.suites:
        recipe = replace(recipe, suites=(_fallback_suite(files, config),))
    if all(suite.runner not in GENERIC.runners for suite in config.test):
        recipe = _with_unrun_tests(recipe, Survey(files), config)
    recipe = replace(recipe, services=config.services, allow=config.network.allow)
    return with_system_packages(recipe, config.system_packages)


def _with_unrun_tests(recipe: Recipe, survey: Survey, config: Config) -> Recipe:
    """Add to the recipe the languages whose tests no suite runs."""
    own = {name for suite in recipe.suites for name in languages_run_by(suite.runner)}
    unrun = [each for each in survey.unrun(lambda _, name: name in own) if each.are_essential]
    others = () if config.test else dict.fromkeys(each.language for each in unrun)
    return replace(
        recipe,
        untested_languages=tuple(others),
        without_a_suite=survey.main_language_among(unrun, own),
    )


def _sets_up_generic(suite: Suite) -> bool:
    return not suite.runner or RUNNERS[suite.runner].sets_up_generic


def _is_manifest(path: str) -> bool:
    return any(each.is_manifest(path) for each in _detectors().values())


@cache
def _detectors() -> dict[Language, Detector]:
    return {each: each.recipe.load() for each in LANGUAGES.values() if each.recipe}


def _detector_of(suite: Suite) -> Detector | None:
    for language, detector in _detectors().items():
        if (suite.runner or language.runner_in(suite.command or "")) in language.runners:
            return detector
    return None


def _checked(suite: Suite, files: Files) -> Suite:
    path = validate_suite_path(files, suite.path)
    if suite.runner != "script" and not suite.command:
        raise ConfigError(f"{PATHS[0]}: the `{suite.runner}` runner needs a `test.command`.")
    return suite.model_copy(update={"path": path})


def _merge_recipes(parts: Sequence[Recipe], config: Config) -> Recipe:
    """Merge several languages' recipes. The config's commands are in each, but run only once."""
    if not parts:
        return Recipe(config.setup or (), config.build or (), config.env)
    if len(parts) == 1:
        return parts[0]
    env = {name: value for part in parts for name, value in part.env.items()}
    folders = [
        f for part in parts for f in part.env.get("PATH", "").split(":") if f and f != "$PATH"
    ]
    given = config.setup or ()
    in_order = sorted(parts, key=lambda part: part.calls_other_toolchains)
    before = [
        c
        for part in in_order
        for c in (part.setup[: part.setup.index(given[0])] if given else part.setup)
    ]
    return Recipe(
        setup=tuple(dict.fromkeys([*before, *(c for part in in_order for c in part.setup)])),
        build=tuple(dict.fromkeys(command for part in parts for command in part.build)),
        prebuilds=tuple(each for part in parts for each in part.prebuilds),
        env=env | {"PATH": ":".join([*dict.fromkeys(folders), "$PATH"])},
        suites=tuple(suite for part in parts for suite in part.suites),
        tools={path: text for part in parts for path, text in part.tools.items()},
        needs={name: package for part in parts for name, package in part.needs.items()},
        untested=tuple(folder for part in parts for folder in part.untested),
    )


def _fallback_suite(files: Files, config: Config) -> Suite:
    """Return the `script` suite for a repository with no tests. Otherwise raise NoRecipe."""
    if config.test or any(map(_LOOKS_LIKE_A_TEST.search, files)):
        raise NoRecipe(
            "Could not tell how to install this repository and run its tests. "
            f"Give `setup`, and `test` with its `runner` and `command`, in {PATHS[0]}."
        )
    return Suite(runner="script")
