"""A config and the packages beside it, made into one recipe."""

import posixpath
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from bot.config import PATHS, Config, RunnerName, Suite
from bot.errors import ConfigError
from bot.workspace.ecosystem import Files
from bot.workspace.javascript import packages, toolchain
from bot.workspace.javascript.builds import builds, in_folder
from bot.workspace.javascript.packages import MANIFEST, TEST_FILE, Package, read_package
from bot.workspace.javascript.scripts import Step, runner_in, steps
from bot.workspace.javascript.toolchain import Installer
from bot.workspace.recipe import Recipe, expand

_PLAIN: dict[RunnerName, str] = {
    "vitest": "vitest run",
    "jest": "jest",
    "mocha": "mocha",
    "node": "node --test",
}


@dataclass(frozen=True)
class _Project:
    """What one install covers: a package, or a workspace."""

    root: Package
    members: Sequence[Package]
    installer: Installer


def weight(files: Files) -> int:
    if not packages.folders_with_packages(files):
        return 0
    return 1 + len(_test_files(files)) if _test_files(files) or MANIFEST in files else 0


def detect(files: Files, config: Config) -> Recipe | None:
    """With no suites if the runner is not one that Reprobot knows."""
    if not config.test and not weight(files):
        return None
    folders = [_checked(files, suite.path) for suite in config.test] or _default_folders(files)
    roots = dict.fromkeys(_root_folder(files, folder) for folder in folders)
    projects = {root: _read_project(files, root, config) for root in roots}
    suites = [
        suite
        for given, folder in zip(config.test or [Suite()] * len(folders), folders, strict=True)
        for suite in _complete(files, projects[_root_folder(files, folder)], given, folder)
    ]
    build = (command for each in projects.values() for command in _build(files, each, suites))
    return Recipe(
        setup=tuple(_setup(files, list(projects.values()), config)),
        build=tuple(build) if config.build is None else config.build,
        env=toolchain.ENV | expand(config.env, home="$HOME", path=toolchain.ENV["PATH"]),
        suites=tuple(suites),
        needs={"node": "nodejs"} | ({} if config.setup == () else {"npm": "npm"}),
        packages={
            member.folder: tuple(
                other.folder for other in packages.depends_on(member, each.members)
            )
            for each in projects.values()
            for member in each.members
        },
    )


def _test_files(files: Files) -> list[str]:
    return [path for path in files if TEST_FILE.search(path) and "node_modules/" not in path]


def _checked(files: Files, path: str) -> str:
    folder = posixpath.normpath(path)
    if not any(map(Package(folder, {}).holds, files)):
        raise ConfigError(f"{PATHS[0]}: `test.path` is `{path}`, which is not a folder here.")
    return folder


def _default_folders(files: Files) -> list[str]:
    """The root if it is a package, or else the outermost packages that have tests."""
    if MANIFEST in files or "pnpm-workspace.yaml" in files:
        return ["."]
    found: list[Package] = []
    for package in (Package(folder, {}) for folder in packages.folders_with_packages(files)):
        is_outermost = not any(other.holds(package.folder) for other in found)
        if is_outermost and any(map(package.holds, _test_files(files))):
            found.append(package)
    return [package.folder for package in found]


def _root_folder(files: Files, folder: str) -> str:
    """That of the nearest package at or above a folder, or of the workspace that it belongs to."""
    above = [f for f in packages.folders_with_packages(files) if Package(f, {}).holds(folder)]
    nearest = max(above, key=lambda each: (each != ".", len(each)), default=".")
    for outer in dict.fromkeys([".", *above]):
        if any(m.folder == nearest for m in packages.members(files, read_package(files, outer))):
            return outer
    return nearest


def _read_project(files: Files, folder: str, config: Config) -> _Project:
    root = read_package(files, folder)
    pinned = str(root.manifest.get("packageManager", "npm"))
    if config.setup is not None and not pinned.startswith(("npm", "pnpm", "yarn")):
        installer = Installer("npm", "", is_locked=False)
    else:
        installer = toolchain.find_installer(files, root)
    return _Project(root, packages.members(files, root), installer)


def _complete(files: Files, project: _Project, given: Suite, folder: str) -> list[Suite]:
    package = read_package(files, folder)
    if given.command:
        called = steps(package.scripts | {"": given.command}, "")
        runner = (
            given.runner
            or runner_in(given.command)
            or next(filter(None, (s.runner for s in called)), None)
        )
        return [given.model_copy(update={"runner": runner, "path": folder})] if runner else []
    calls = _calls(files, project, package, given.runner)
    return [
        given.model_copy(update={"runner": runner, "command": command, "path": path})
        for path, runner, command in dict.fromkeys(
            (each.folder, step.runner, step.command(project.installer.launcher))
            for each, step in calls
        )
    ]


def _calls(
    files: Files, project: _Project, package: Package, runner: RunnerName | None
) -> list[tuple[Package, Step]]:
    """One for each member that has tests, unless the root's own script covers more of them."""
    tests = _test_files(files)
    members = project.members if package.folder == project.root.folder else ()
    tested = [member for member in members if any(map(member.holds, tests))]
    own = _scripted(package, runner)
    scripted = [member for member in tested if _scripted(member, runner)]
    if own and not (scripted and all(any(m.holds(test) for m in scripted) for test in tests)):
        return [(package, step) for step in own] if tests or runner else []
    calls = [(m, step) for m in tested for step in _scripted(m, runner) or _guessed(m, runner)]
    if calls or not (tests or runner):
        return calls
    return [(package, step) for step in _guessed(package, runner)]


def _scripted(package: Package, runner: RunnerName | None) -> list[Step]:
    for script in ("test", "test:unit", "unit"):
        found = [step for step in steps(package.scripts, script) if step.runner]
        if found := [step for step in found if runner in (None, step.runner)]:
            return found
    return []


def _guessed(package: Package, runner: RunnerName | None) -> list[Step]:
    installed = (name for name in _PLAIN if name in package.dependencies and name != "node")
    runner = runner or next(installed, None)
    return [Step((), (), _PLAIN[runner])] if runner else []


def _setup(files: Files, projects: Sequence[_Project], config: Config) -> Iterator[str]:
    if config.setup == () or not projects:
        return
    yield from toolchain.fetch_node(files, projects[0].root)
    for project in projects:
        yield from project.installer.fetch
        has_packages = project.members or project.root.path(MANIFEST) in files
        if config.setup is None and has_packages:
            yield in_folder(project.root, project.installer.install)
    yield from config.setup or ()
    yield toolchain.DROP_CACHES


def _build(files: Files, project: _Project, suites: Sequence[Suite]) -> Iterator[str]:
    folders = {suite.path for suite in suites} or {project.root.folder}
    tested = [each for each in (*project.members, project.root) if each.folder in folders]
    return builds(files, tested, project.members, project.installer)
