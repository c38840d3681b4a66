"""The build commands that must run in each tree before its tests can import their output."""

import posixpath
import re
import shlex
from collections.abc import Iterator, Sequence

from bot.languages.base.folders import run_in
from bot.languages.javascript.packages import Package, PackageIndex, depends_on, needed_by
from bot.languages.javascript.scripts import steps
from bot.languages.javascript.toolchain import Installer

_TEST_CODE = ("*.test.*", "*.spec.*", "test.*", "test", "tests", "spec", "*__tests__/*")
_USUAL_OUTPUT = ("dist", "build", "lib", "out")


def builds(
    index: PackageIndex, tested: Sequence[Package], members: Sequence[Package], installer: Installer
) -> Iterator[str]:
    """Yield each package's own build commands in dependency order, bypassing task runner caches."""
    needed = needed_by(tested, members)
    folders = {package.folder for package in tested}
    if folders - {member.folder for member in members}:
        # A suite at the workspace's root runs the members' tests, which import one another.
        needed = needed_by([*members, *tested], members)
    imported = {other.folder for each in depends_on(needed, members).values() for other in each}
    for package in needed:
        commands = list(_before_tests(package, installer)) if package.folder in folders else []
        script = next((s for s in ("build", "compile") if s in package.scripts), None)
        build = f"{installer.name} run {script}"
        if script and package.folder in imported:
            commands = [build, *commands]
        elif script and not commands and package.folder in folders:
            commands = [f"if {_tests_import_output(index, package)}; then {build}; fi"]
        yield from (run_in(package.folder, command) for command in dict.fromkeys(commands))


def _before_tests(package: Package, installer: Installer) -> Iterator[str]:
    """Yield the build commands that the `test` script runs before the test runner."""
    found = steps(package.scripts, "test")
    last = max((place for place, step in enumerate(found) if step.runner), default=0)
    of_runners = {name for step in found if step.runner for name in step.scripts}
    for step in found[:last]:
        if step.build_script and step.build_script not in of_runners:
            yield f"{installer.name} run {shlex.quote(step.build_script)}"
        elif step.generates:
            yield step.command(installer.launcher)


def _tests_import_output(index: PackageIndex, package: Package) -> str:
    """Return a shell condition for whether a test imports the package's build output.

    It is evaluated in each tree, since a new test may be the first to do so.
    """
    tracked = set(map(_top_level_stem, index.names_in.get(package.folder, ())))
    entries = {_top_level_stem(path) for path in package.entry_points} - tracked
    outputs = "|".join(map(_escape_regex, sorted((entries | {*_USUAL_OUTPUT}) - tracked)))
    targets = [rf"(\.\.?/)+({outputs})[./\"']"] if outputs else []
    if entries:
        targets.append(r"(\.\./)*\.\./?[\"']")
        targets += [rf"{_escape_regex(package.name)}[/\"']"] if package.name else []
    if not targets:
        return "false"
    pattern = rf"(from|import|require)[ (]*[\"']({'|'.join(targets)})".replace('\\"', '"')
    return f"git grep --untracked -qE {shlex.quote(pattern)} -- {shlex.join(_TEST_CODE)}"


def _top_level_stem(path: str) -> str:
    return posixpath.splitext(path.partition("/")[0])[0]


def _escape_regex(text: str) -> str:
    return re.sub(r"[][\\.*+?(){}|^$]", r"\\\g<0>", text)
