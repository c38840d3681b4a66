"""Building one recipe from a config and the repository's Python projects."""

import posixpath
import re
from collections.abc import Sequence
from importlib.resources import files as package_files

from bot.config import Config, Suite
from bot.languages.base.detector import Files
from bot.languages.base.folders import validate_suite_path
from bot.languages.python.recipe import commands, suites
from bot.languages.python.recipe.project import PythonProject, is_project, read_project, within
from bot.workspace.recipe import Recipe, expand

_TEST_FILE = re.compile(r"(^|/)(test_[^/]*|[^/]*_test|tests|conftest)\.py$")
_OTHER_MANIFESTS = ("package.json", "go.mod", "Cargo.toml", "CMakeLists.txt", "pom.xml")
_INSTALLS_ITSELF = re.compile(r"\bpip3? install\b[^\n;&|]*\s['\"]?\./?(\[[^]]*\])?['\"]?(\s|;|$)")
_EDITABLE = re.compile(r"\s(-e|--editable)\s+['\"]?\.")


def weight(files: Files) -> int:
    return _looks_like_python(files) + sum(map(bool, map(_TEST_FILE.search, files)))


def detect(files: Files, config: Config) -> Recipe | None:
    """Return the Python recipe, or None if neither the files nor the config indicate Python."""
    asks = any(suite.runner or suites.named_in(suite.command) for suite in config.test)
    if not asks and not _looks_like_python(files):
        return None
    # With nothing installed there is no virtualenv, and many systems have no plain `python`.
    bare = config.setup == ()
    python = "python3" if bare else "python"
    tests = tuple(_complete(suite, files, python) for suite in config.test or [_default(files)])
    if bare:
        env = commands.NO_BYTECODE | config.env
        return Recipe((), config.build or (), env, tests)
    folders = dict.fromkeys(_project_folder(files, suite.path) for suite in tests)
    projects = [read_project(files, folder) for folder in folders]
    given = [*(config.setup or ()), *(config.build or ()), *(s.command or "" for s in tests)]
    tools = {tool for tool in ("uv", "poetry") if re.search(rf"\b{tool}\s", "\n".join(given))}
    pytest = any(suite.runner == "pytest" for suite in tests)
    if config.setup is None:
        setup, rebuilt = _detected_setup(projects, tools, pytest=pytest), projects
    else:
        rebuilt = [project for project in projects if _needs_link(project, config.setup)]
        setup = _given_setup(config.setup, rebuilt, tools, pytest=pytest)
    build = tuple(commands.rebuild(project) for project in rebuilt if project.installable)
    return Recipe(
        setup=tuple(setup),
        build=build if config.build is None else config.build,
        env=commands.ENV | expand(config.env, home="$HOME", path=commands.ENV["PATH"]),
        suites=tests,
        tools={commands.UV_SCRIPT: (package_files(__package__) / "install_uv.py").read_text()},
    )


def _looks_like_python(files: Files) -> bool:
    if is_project(files) or any(map(_TEST_FILE.search, files)):
        return True
    return any(path.endswith(".py") for path in files) and files.keys().isdisjoint(_OTHER_MANIFESTS)


def _default(files: Files) -> Suite:
    """Return a suite at the root, or in the one project folder with tests if the root is none."""
    folders = {path.partition("/")[0] for path in files if _TEST_FILE.search(path)}
    if len(folders) == 1 and not is_project(files):
        (folder,) = folders
        if folder not in ("test", "tests") and is_project(within(files, folder)):
            return Suite(path=folder)
    return Suite()


def _complete(suite: Suite, files: Files, python: str) -> Suite:
    path = validate_suite_path(files, suite.path)
    project = within(files, _project_folder(files, path))
    return suites.complete(suite.model_copy(update={"path": path}), files, project, python)


def _project_folder(files: Files, folder: str) -> str:
    """Return the nearest project at or above `folder`. A tests folder is never a project."""
    while folder != "." and (
        posixpath.basename(folder) in ("test", "tests") or not is_project(within(files, folder))
    ):
        folder = posixpath.dirname(folder) or "."
    return folder


def _detected_setup(
    projects: Sequence[PythonProject], tools: set[str], *, pytest: bool
) -> list[str]:
    poetry = "poetry" in tools or any(project.lock == "poetry" for project in projects)
    return [
        commands.INSTALL_UV,
        *([commands.INSTALL_POETRY] if poetry else []),
        commands.make_venv(projects[0]),
        *(command for project in projects for command in commands.install(project)),
        *([commands.REMOVE_POETRY] if poetry and "poetry" not in tools else []),
        *([commands.ensure_pytest(with_uv=True)] if pytest else []),
        commands.PRECOMPILE,
    ]


def _given_setup(
    given: Sequence[str], linked: Sequence[PythonProject], tools: set[str], *, pytest: bool
) -> list[str]:
    """Return the config's set-up commands, plus a virtualenv and the tools that they call."""
    with_uv = bool(tools or linked)
    return [
        commands.VENV_WITH_PIP,
        *([commands.INSTALL_UV] if with_uv else []),
        *([commands.INSTALL_POETRY] if "poetry" in tools else []),
        *given,
        *map(commands.link, linked),
        *([commands.ensure_pytest(with_uv=with_uv)] if pytest else []),
        commands.PRECOMPILE,
    ]


def _needs_link(project: PythonProject, given: Sequence[str]) -> bool:
    """Check whether the config's install would leave every tree testing set-up's copy of it."""
    text = "\n".join(given)
    if not project.installable or "--no-build-isolation" in text:
        return False
    if install := _INSTALLS_ITSELF.search(text):
        return project.generates or not _EDITABLE.search(install[0])
    return project.generates and ("uv sync" in text or "poetry install" in text)
