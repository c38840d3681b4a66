"""Building a JavaScript recipe: how to install, build and test the repository's packages."""

import posixpath
import re
import shlex
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace

from bot.config import Config, RunnerName, Suite
from bot.languages.base.detector import Files, filled_in, run_in, validate_suite_path
from bot.languages.base.paths import join, nearest, upwards
from bot.languages.javascript import LANGUAGE, packages
from bot.languages.javascript.packages import (
    MANIFEST,
    Package,
    PackageIndex,
    depends_on,
    folders_with_packages,
    needed_by,
    parse,
    read_package,
    test_files,
)
from bot.languages.javascript.scripts import TEST_SCRIPTS, ScriptStep, steps, unusual_test_step
from bot.languages.javascript.toolchain import Installer, fetch_bun, fetch_node, find_installer
from bot.workspace.recipe import Recipe, expand

is_manifest = packages.is_manifest

_PLAIN: dict[RunnerName, str] = {
    "vitest": "vitest run",
    "jest": "jest",
    "mocha": "mocha",
    "node": "node --test",
    "ava": "ava",
    "node-tap": "tap",
    "uvu": "uvu",
    "tape": "tape '{test,test/**/*}.js'",
    "bun": "bun test",
}
# A package that has one of these and another too must keep the test ids that it has always had.
_PREFERRED: Sequence[RunnerName] = ("vitest", "jest", "mocha", "node")
_OTHER_RUNNER = re.compile(
    r"(?<!\S)(ava|tape?|uvu|jasmine|karma|qunit|(bun|deno|playwright) test)(?!\S)"
)

_TEST_CODE = ("*.test.*", "*.spec.*", "test.*", "test", "tests", "spec", "*__tests__/*")
_USUAL_OUTPUT = ("dist", "build", "lib", "out")

_ENV = {
    "PATH": "$HOME/tools/node/bin:$PATH",
    # Runners then neither watch files nor write the snapshots that they were to compare.
    "CI": "true",
    "HUSKY": "0",
    "npm_config_update_notifier": "false",
    "pnpm_config_verify_deps_before_run": "false",
    # Plug'n'Play would keep packages in a cache, where only `yarn` itself can find them.
    "YARN_NODE_LINKER": "node-modules",
    # A cached build may be another tree's.
    "TURBO_FORCE": "true",
    "NX_SKIP_NX_CACHE": "true",
    "NX_DAEMON": "false",
    "WIREIT_CACHE": "none",
    "BABEL_DISABLE_CACHE": "1",
}
# Every file in a snapshot is copied for every tree.
_DROP_CACHES = "cd && rm -rf .npm .cache/pnpm .cache/yarn .local/share/pnpm/store .yarn/berry"
_DROP_CACHES += " .bun/install/cache"


@dataclass(frozen=True)
class _Project:
    """A package or workspace that one install covers."""

    root: Package
    members: Sequence[Package]
    installer: Installer


def weight(files: Files) -> int:
    if not folders_with_packages(files):
        return 0
    return 1 + len(test_files(files)) if test_files(files) or MANIFEST in files else 0


def detect(files: Files, config: Config) -> Recipe | None:
    """Return the recipe, if this is a JavaScript project. An unknown runner gives it no suites."""
    if not config.test and not weight(files):
        return None
    index = PackageIndex(files)
    folders = [validate_suite_path(files, suite.path) for suite in config.test]
    folders = folders or _default_folders(index, config)
    projects = _projects(index, folders, config)
    callers: dict[Suite, str] = {}
    for given, folder in zip(config.test or [Suite()] * len(folders), folders, strict=True):
        callers |= _complete(index, projects[_root_folder(index, folder)], given, folder)
    suites = list(callers)
    # A script may `cd` into a package that has an install of its own.
    projects |= _projects(index, [suite.path for suite in suites], config)
    tested = {*callers.values(), *(suite.path for suite in suites)}
    build = (command for each in projects.values() for command in _build(index, each, tested))
    return Recipe(
        setup=tuple(_setup(files, list(projects.values()), suites, config)),
        build=tuple(build) if config.build is None else config.build,
        env=_ENV | expand(config.env, home="$HOME", path=_ENV["PATH"]),
        suites=tuple(suites),
        untested=_untested(index, suites) if suites and not config.test else (),
        needs={"node": "nodejs"} | ({} if config.setup == () else {"npm": "npm"}),
        packages={
            folder: tuple(other.folder for other in others)
            for each in projects.values()
            for folder, others in depends_on(each.members, each.members).items()
        },
    )


def _default_folders(index: PackageIndex, config: Config) -> list[str]:
    """Return the folders to test: the root, after the packages below it if it has no runner."""
    files = index.files
    if MANIFEST not in files and "pnpm-workspace.yaml" not in files:
        return _outermost(index)
    root = _read_project(index, ".", config)
    if _complete(index, root, Suite(), ".") or _has_other_runner(files, "."):
        return ["."]
    return [*(each for each in _outermost(index) if _root_folder(index, each) != "."), "."]


def _outermost(index: PackageIndex) -> list[str]:
    """Return the outermost packages below the root that have tests."""
    found: dict[str, None] = {}
    for folder in index.packages:
        is_candidate = folder != "." and not _is_fixture(folder) and not nearest(folder, found)
        if is_candidate and folder in index.tested_folders:
            found[folder] = None
    return list(found)


def _projects(index: PackageIndex, folders: Sequence[str], config: Config) -> dict[str, _Project]:
    roots = dict.fromkeys(_root_folder(index, folder) for folder in folders)
    return {root: _read_project(index, root, config) for root in roots}


def _root_folder(index: PackageIndex, folder: str) -> str:
    """Return the folder of the nearest enclosing package, or of that package's workspace."""
    above = sorted(each for each in upwards(folder) if each in index.packages)
    inner = nearest(folder, above) or "."
    for outer in dict.fromkeys([".", *above]):
        if inner in index.members(outer):
            return outer
    return inner


def _read_project(index: PackageIndex, folder: str, config: Config) -> _Project:
    root = read_package(index.files, folder)
    pinned = str(root.manifest.get("packageManager", "npm"))
    is_known = config.setup is None or pinned.startswith(("npm", "pnpm", "yarn"))
    installer = find_installer(index.files, root) if is_known else None
    if not installer or (installer.name == "bun" and config.setup is not None):
        installer = Installer("npm", "", is_locked=False)
    return _Project(root, list(index.members(folder).values()), installer)


def _complete(
    index: PackageIndex, project: _Project, given: Suite, folder: str
) -> dict[Suite, str]:
    """Fill in a configured suite, and map each resulting suite to its calling package's folder."""
    package = read_package(index.files, folder)
    if given.command:
        found = (step.runner for step in steps(package.scripts | {"": given.command}, ""))
        called = sorted(found, key=lambda runner: runner not in _PREFERRED)
        named = given.runner or LANGUAGE.runner_in(given.command)
        runner = named or next(filter(None, called), None)
        return {filled_in(given, runner, given.command, folder): folder} if runner else {}
    return {
        _suite(index, given, caller, step, project.installer.launcher): caller.folder
        for caller, step in _calls(index, project, package, given.runner)
    }


def _untested(index: PackageIndex, suites: Sequence[Suite]) -> tuple[str, ...]:
    """Return the packages whose tests are in no suite's folder, or use a runner that none does."""
    paths = {suite.path for suite in suites}
    packages = {folder for folder in index.packages if not _is_fixture(folder)}
    tests = [(test, nearest(test, packages)) for test in index.tests if not _is_fixture(test)]
    outside = {folder for test, folder in tests if folder and not nearest(test, paths)}
    others = {folder for _, folder in tests if folder and folder not in paths}
    used = {suite.runner for suite in suites}
    return tuple(sorted(outside | {f for f in others if _has_other_runner(index.files, f, used)}))


def _is_fixture(path: str) -> bool:
    return bool(re.search(r"(^|/)_*(fixtures?|test-?data)_*(/|$)", path))


def _has_other_runner(files: Files, folder: str, used: Collection[RunnerName | None] = ()) -> bool:
    manifest = parse(files.get(join(folder, MANIFEST), "")) or {}
    found = steps(Package(folder, manifest).scripts, "test")
    return any(
        _OTHER_RUNNER.search(step.program)
        for step in found
        if step.runner not in (*_PREFERRED, *used)
    )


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
    index: PackageIndex, project: _Project, package: Package, runner: RunnerName | None
) -> list[tuple[Package, ScriptStep]]:
    """Return the test commands. A package that has a preferred runner gets no other."""
    if not (runner or index.tests):
        return []
    calls = _calls_of(index, project, package, [runner] if runner else _PREFERRED)
    callers = {caller.folder for caller, _ in calls}
    if runner or package.folder in callers:
        return calls
    taken = {package.folder, *callers} if calls else ()
    others = _calls_of(index, project, package, [each for each in _PLAIN if each not in _PREFERRED])
    calls += [(caller, step) for caller, step in others if caller.folder not in taken]
    return calls or [(package, step) for step in unusual_test_step(package.scripts)]


def _calls_of(
    index: PackageIndex, project: _Project, package: Package, runners: Sequence[RunnerName]
) -> list[tuple[Package, ScriptStep]]:
    """Return the calls of some runners: each tested member's, unless the root's covers more."""
    members = project.members if package.folder == project.root.folder else ()
    tested = [member for member in members if member.folder in index.tested_folders]
    own = _steps_from_scripts(package, runners)
    scripted = {member.folder for member in tested if _steps_from_scripts(member, runners)}
    if own and not (scripted and all(nearest(test, scripted) for test in index.tests)):
        return [(package, step) for step in own]
    calls = [
        (m, step)
        for m in tested
        for step in _steps_from_scripts(m, runners) or _steps_from_dependencies(m, runners)
    ]
    return calls or [(package, step) for step in _steps_from_dependencies(package, runners)]


def _steps_from_scripts(package: Package, runners: Sequence[RunnerName]) -> list[ScriptStep]:
    for script in TEST_SCRIPTS:
        if found := [step for step in steps(package.scripts, script) if step.runner in runners]:
            return found
    return []


def _steps_from_dependencies(package: Package, runners: Sequence[RunnerName]) -> list[ScriptStep]:
    """Return the plain call of the first runner that is installed, or of the only one asked for."""
    libraries = package.dependencies.keys() - {"node", "bun"}
    calls = [_PLAIN[r] for r in runners if len(runners) == 1 or _PLAIN[r].split()[0] in libraries]
    return [ScriptStep((), (), call) for call in calls[:1]]


def _setup(
    files: Files, projects: Sequence[_Project], suites: Sequence[Suite], config: Config
) -> Iterator[str]:
    if config.setup == () or not projects:
        return
    yield from fetch_node(files, projects[0].root, config.versions.get("node"))
    installers = {project.installer.name for project in projects}
    if "bun" not in installers and any(suite.runner == "bun" for suite in suites):
        yield from fetch_bun(files, projects[0].root)
    for project in projects:
        yield from project.installer.fetch
        has_packages = project.members or project.root.path(MANIFEST) in files
        if config.setup is None and has_packages:
            yield run_in(project.root.folder, project.installer.install)
    yield from config.setup or ()
    yield _DROP_CACHES


def _build(index: PackageIndex, project: _Project, wanted: set[str]) -> Iterator[str]:
    """Yield the builds that the tests in some folders need, in dependency order.

    These are each package's own commands, which bypass the caches of task runners.
    """
    members, installer = project.members, project.installer
    wanted = wanted or {project.root.folder}
    tested = [each for each in (*members, project.root) if each.folder in wanted]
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
    calls = [s for s in found if s.runner in _PREFERRED] or [s for s in found if s.runner]
    last = max((place for place, step in enumerate(found) if step in calls), default=0)
    of_runners = {name for step in calls for name in step.scripts}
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
