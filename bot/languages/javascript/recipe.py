"""Building a JavaScript recipe from the config and the repository's packages."""

from collections.abc import Iterator, Sequence

from bot.config import Config, Suite
from bot.languages.base.detector import Files
from bot.languages.base.folders import nearest, run_in, upwards, validate_suite_path
from bot.languages.javascript import packages, toolchain
from bot.languages.javascript.builds import builds
from bot.languages.javascript.packages import MANIFEST, PackageIndex, read_package, test_files
from bot.languages.javascript.suites import (
    JavaScriptProject,
    complete,
    has_other_runner,
    is_fixture,
    untested,
)
from bot.languages.javascript.toolchain import Installer
from bot.workspace.recipe import Recipe, expand

is_manifest = packages.is_manifest


def weight(files: Files) -> int:
    if not packages.folders_with_packages(files):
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
        callers |= complete(index, projects[_root_folder(index, folder)], given, folder)
    suites = list(callers)
    # A script may `cd` into a package that has an install of its own.
    projects |= _projects(index, [suite.path for suite in suites], config)
    tested = {*callers.values(), *(suite.path for suite in suites)}
    build = (command for each in projects.values() for command in _build(index, each, tested))
    return Recipe(
        setup=tuple(_setup(files, list(projects.values()), config)),
        build=tuple(build) if config.build is None else config.build,
        env=toolchain.ENV | expand(config.env, home="$HOME", path=toolchain.ENV["PATH"]),
        suites=tuple(suites),
        untested=untested(index, suites) if suites and not config.test else (),
        needs={"node": "nodejs"} | ({} if config.setup == () else {"npm": "npm"}),
        packages={
            folder: tuple(other.folder for other in others)
            for each in projects.values()
            for folder, others in packages.depends_on(each.members, each.members).items()
        },
    )


def _default_folders(index: PackageIndex, config: Config) -> list[str]:
    """Return the folders to test: the root, after the packages below it if it has no runner."""
    files = index.files
    if MANIFEST not in files and "pnpm-workspace.yaml" not in files:
        return _outermost(index)
    root = _read_project(index, ".", config)
    if complete(index, root, Suite(), ".") or has_other_runner(files, "."):
        return ["."]
    return [*(each for each in _outermost(index) if _root_folder(index, each) != "."), "."]


def _outermost(index: PackageIndex) -> list[str]:
    """Return the outermost packages below the root that have tests."""
    found: dict[str, None] = {}
    for folder in index.packages:
        is_candidate = folder != "." and not is_fixture(folder) and not nearest(folder, found)
        if is_candidate and folder in index.tested_folders:
            found[folder] = None
    return list(found)


def _projects(
    index: PackageIndex, folders: Sequence[str], config: Config
) -> dict[str, JavaScriptProject]:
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


def _read_project(index: PackageIndex, folder: str, config: Config) -> JavaScriptProject:
    root = read_package(index.files, folder)
    pinned = str(root.manifest.get("packageManager", "npm"))
    if config.setup is not None and not pinned.startswith(("npm", "pnpm", "yarn")):
        installer = Installer("npm", "", is_locked=False)
    else:
        installer = toolchain.find_installer(index.files, root)
    return JavaScriptProject(root, list(index.members(folder).values()), installer)


def _setup(files: Files, projects: Sequence[JavaScriptProject], config: Config) -> Iterator[str]:
    if config.setup == () or not projects:
        return
    yield from toolchain.fetch_node(files, projects[0].root)
    for project in projects:
        yield from project.installer.fetch
        has_packages = project.members or project.root.path(MANIFEST) in files
        if config.setup is None and has_packages:
            yield run_in(project.root.folder, project.installer.install)
    yield from config.setup or ()
    yield toolchain.DROP_CACHES


def _build(index: PackageIndex, project: JavaScriptProject, folders: set[str]) -> Iterator[str]:
    folders = folders or {project.root.folder}
    tested = [each for each in (*project.members, project.root) if each.folder in folders]
    return builds(index, tested, project.members, project.installer)
