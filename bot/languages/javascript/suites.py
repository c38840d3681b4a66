"""Choosing which runner to call in which folder, and listing the tests that this leaves out."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from bot.config import RunnerName, Suite
from bot.languages.base.detector import Files, filled_in
from bot.languages.base.folders import nearest
from bot.languages.base.paths import join
from bot.languages.javascript import LANGUAGE
from bot.languages.javascript.packages import MANIFEST, Package, PackageIndex, parse, read_package
from bot.languages.javascript.scripts import TEST_SCRIPTS, ScriptStep, steps
from bot.languages.javascript.toolchain import Installer

_PLAIN: dict[RunnerName, str] = {
    "vitest": "vitest run",
    "jest": "jest",
    "mocha": "mocha",
    "node": "node --test",
}
_OTHER_RUNNER = re.compile(
    r"(?<!\S)(ava|tape?|uvu|jasmine|karma|qunit|(bun|deno|playwright) test)(?!\S)"
)


@dataclass(frozen=True)
class JavaScriptProject:
    """A package or workspace that one install covers."""

    root: Package
    members: Sequence[Package]
    installer: Installer


def complete(
    index: PackageIndex, project: JavaScriptProject, given: Suite, folder: str
) -> dict[Suite, str]:
    """Fill in a configured suite, and map each resulting suite to its calling package's folder."""
    package = read_package(index.files, folder)
    if given.command:
        called = (step.runner for step in steps(package.scripts | {"": given.command}, ""))
        named = given.runner or LANGUAGE.runner_in(given.command)
        runner = named or next(filter(None, called), None)
        return {filled_in(given, runner, given.command, folder): folder} if runner else {}
    return {
        _suite(index, given, caller, step, project.installer.launcher): caller.folder
        for caller, step in _calls(index, project, package, given.runner)
    }


def untested(index: PackageIndex, suites: Sequence[Suite]) -> tuple[str, ...]:
    """Return the packages whose tests are in no suite's folder, or use an unsupported runner."""
    paths = {suite.path for suite in suites}
    packages = {folder for folder in index.packages if not is_fixture(folder)}
    tests = [(test, nearest(test, packages)) for test in index.tests if not is_fixture(test)]
    outside = {folder for test, folder in tests if folder and not nearest(test, paths)}
    others = {folder for _, folder in tests if folder and folder not in paths}
    return tuple(sorted(outside | {f for f in others if has_other_runner(index.files, f)}))


def is_fixture(path: str) -> bool:
    return bool(re.search(r"(^|/)_*(fixtures?|test-?data)_*(/|$)", path))


def has_other_runner(files: Files, folder: str) -> bool:
    manifest = parse(files.get(join(folder, MANIFEST), "")) or {}
    found = steps(Package(folder, manifest).scripts, "test")
    return any(_OTHER_RUNNER.search(step.program) for step in found if not step.runner)


def _suite(
    index: PackageIndex, given: Suite, package: Package, step: ScriptStep, launcher: str
) -> Suite:
    """Build a step's suite. A `cd` stays in the command if its folder is untracked build output."""
    path = package.path(step.folder)
    if path == "." or path in index.names_in:
        step = replace(step, cd_commands=())
    else:
        path = package.folder
    return filled_in(given, step.runner, step.command(launcher), path)


def _calls(
    index: PackageIndex, project: JavaScriptProject, package: Package, runner: RunnerName | None
) -> list[tuple[Package, ScriptStep]]:
    """Return the test commands: each tested member's, unless the root's script covers more."""
    tests = index.tests
    members = project.members if package.folder == project.root.folder else ()
    tested = [member for member in members if member.folder in index.tested_folders]
    own = _steps_from_scripts(package, runner)
    scripted = {member.folder for member in tested if _steps_from_scripts(member, runner)}
    if own and not (scripted and all(nearest(test, scripted) for test in tests)):
        return [(package, step) for step in own] if tests or runner else []
    calls = [
        (m, step)
        for m in tested
        for step in _steps_from_scripts(m, runner) or _steps_from_dependencies(m, runner)
    ]
    if calls or not (tests or runner):
        return calls
    return [(package, step) for step in _steps_from_dependencies(package, runner)]


def _steps_from_scripts(package: Package, runner: RunnerName | None) -> list[ScriptStep]:
    for script in TEST_SCRIPTS:
        found = [step for step in steps(package.scripts, script) if step.runner]
        if found := [step for step in found if runner in (None, step.runner)]:
            return found
    return []


def _steps_from_dependencies(package: Package, runner: RunnerName | None) -> list[ScriptStep]:
    installed = (name for name in _PLAIN if name in package.dependencies and name != "node")
    runner = runner or next(installed, None)
    return [ScriptStep((), (), _PLAIN[runner])] if runner else []
