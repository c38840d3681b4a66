"""Building one recipe from a config and the repository's Python projects.

All that its commands add lives outside the clone.
"""

import posixpath
import re
import shlex
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from importlib.resources import files as package_files

from bot.config import Config, RunnerName, Suite
from bot.languages.base.detector import Files, filled_in, run_in, validate_suite_path, within
from bot.languages.base.paths import nearest
from bot.languages.file_kinds import SHOWCASE, VENDORED_OR_FIXTURE
from bot.languages.python import LANGUAGE, manifests
from bot.languages.python.manifests import PythonProject, is_project, read_project
from bot.languages.python.pytest_settings import OWN_FILES
from bot.workspace.recipe import Recipe, expand

_TEST_FILE = re.compile(r"(^|/)(test_[^/]*|[^/]*_test|tests|conftest)\.py$")
_OTHER_MANIFESTS = ("package.json", "go.mod", "Cargo.toml", "CMakeLists.txt", "pom.xml")
_INSTALLS_ITSELF = re.compile(r"\bpip3? install\b[^\n;&|]*\s['\"]?\./?(\[[^]]*\])?['\"]?(\s|;|$)")
_EDITABLE = re.compile(r"\s(-e|--editable)\s+['\"]?\.")

_PYTEST_FILES = ("conftest.py", *OWN_FILES)
_FOUND_BY_PYTEST = re.compile(r"(^|/)(test_[^/]*|[^/]*_test)\.py$")
_FOUND_BY_UNITTEST = re.compile(r"(^|/)test\w*\.py$")

# Bytecode that a test run wrote could outlive an edit in the same second. Set-up compiles instead.
_NO_BYTECODE = {"PYTHONDONTWRITEBYTECODE": "1"}
ENV = {
    "PATH": "$HOME/venv/bin:$HOME/tools/bin:$PATH",
    "VIRTUAL_ENV": "$HOME/venv",
    # So that a config's own `uv sync` and `uv run` use that virtualenv, and need no network later.
    "UV_PROJECT_ENVIRONMENT": "$HOME/venv",
    "UV_NO_SYNC": "1",
    **_NO_BYTECODE,
}
_UV_SCRIPT = "tools/install_uv.py"

# From $HOME, since in the clone a .python-version file could leave pyenv with no python3.
INSTALL_UV = f"cd && python3 {_UV_SCRIPT}"
VENV_WITH_PIP = 'cd && python3 -m venv "$VIRTUAL_ENV"'
_INSTALL_POETRY = (
    "cd && uv venv --quiet tools/poetry && "
    "uv pip install --quiet --no-cache --python tools/poetry poetry poetry-plugin-export && "
    "ln -s ../poetry/bin/poetry tools/bin/poetry"
)
# Every file in a snapshot is copied for every tree, and Poetry has thousands.
REMOVE_POETRY = "cd && rm -rf tools/poetry tools/bin/poetry .cache/pypoetry"
# By hash, so that it is never stale, whatever happens to a file's time.
_PRECOMPILE = (
    "git ls-files '*.py' | python -m compileall -qq --invalidation-mode checked-hash -i - || true"
)
# Or each tree's reinstall would spend seconds on compiling its build backend. A wheel's scripts are
# left out: uv refuses to install one that has a folder among them.
_PRECOMPILE_BACKEND = (
    "python -m compileall -qq --invalidation-mode checked-hash -x '[.]data/scripts/' "
    '"$(uv cache dir)"/archive-* || true'
)

_INSTALL = "uv pip install --no-cache --compile-bytecode"
_EXTRAS = re.compile(r"(?:-e +)?(?P<folder>\.[^[]*)\[(?P<names>.*)]")
_GROUP = re.compile(r"--group[ =]+(?:(?P<folder>.*)/pyproject\.toml:)?(?P<names>[\w.-]+)")
_LOCKED = '"$HOME/locked.txt"'

is_manifest = manifests.is_manifest


def weight(files: Files) -> int:
    return _looks_like_python(files) + sum(map(bool, map(_TEST_FILE.search, files)))


def detect(files: Files, config: Config) -> Recipe | None:
    """Return the Python recipe, or None if neither the files nor the config indicate Python."""
    asks = any(suite.runner or LANGUAGE.runner_in(suite.command or "") for suite in config.test)
    if not asks and not _looks_like_python(files):
        return None
    # With nothing installed there is no virtualenv, and many systems have no plain `python`.
    bare = config.setup == ()
    python = "python3" if bare else "python"
    tests = tuple(_complete(suite, files, python) for suite in config.test or _default(files))
    if bare:
        env = _NO_BYTECODE | config.env
        return Recipe((), config.build or (), env, tests)
    folders = dict.fromkeys(_project_folder(files, suite.path) for suite in tests)
    projects, others = _with_packages([read_project(files, f) for f in folders], config)
    given = [*(config.setup or ()), *(config.build or ()), *(s.command or "" for s in tests)]
    tools = {tool for tool in ("uv", "poetry") if re.search(rf"\b{tool}\s", "\n".join(given))}
    pytest = any(suite.runner == "pytest" for suite in tests)
    version = config.versions.get("python")
    if config.setup is None:
        setup, rebuilt = _detected_setup(projects, tools, version), projects
    else:
        rebuilt = [project for project in projects if _needs_link(project, config.setup)]
        setup = _given_setup(config.setup, rebuilt, tools | ({"uv"} if others else set()), version)
    setup += _install_others(others)
    setup += [ensure_pytest(with_uv=INSTALL_UV in setup)] if pytest else []
    build = tuple(_rebuild(project) for project in rebuilt if project.installable)
    setup += [_PRECOMPILE_BACKEND] if any(p.installable and p.generates for p in rebuilt) else []
    return Recipe(
        setup=(*setup, _PRECOMPILE),
        build=build if config.build is None else config.build,
        env=ENV | expand(config.env, home="$HOME", path=ENV["PATH"]),
        suites=tests,
        tools={_UV_SCRIPT: (package_files(__package__) / "guest/install_uv.py").read_text()},
        calls_other_toolchains=any(each.installable and each.generates for each in projects),
    )


def _looks_like_python(files: Files) -> bool:
    if is_project(files) or any(map(_TEST_FILE.search, files)):
        return True
    return any(path.endswith(".py") for path in files) and files.keys().isdisjoint(_OTHER_MANIFESTS)


def _default(files: Files) -> list[Suite]:
    """Return a suite at the root or, if that installs nothing, in each project that has tests."""
    tests = (
        path
        for path in files
        if _TEST_FILE.search(path)
        and not (SHOWCASE.search(path) or VENDORED_OR_FIXTURE.search(path))
    )
    homes = {_project_folder(files, folder) for folder in set(map(posixpath.dirname, tests))}
    root = read_project(files, ".")
    if (
        not homes
        or "." in homes
        or root.declares_dependencies
        or root.installable
        or root.requirements
    ):
        return [Suite()]
    return [Suite(path=home) for home in sorted(homes) if not nearest(home, homes - {home})]


def _with_packages(
    projects: Sequence[PythonProject], config: Config
) -> tuple[list[PythonProject], list[list[str]]]:
    """Give the projects the extras and groups in `python_packages`, and return the rest for pip.

    A project installs its own, so that their versions come from its lock file.
    """
    by_folder = {project.folder: project for project in projects}
    others: list[list[str]] = []
    for line in config.python_packages:
        found = _EXTRAS.fullmatch(line) or _GROUP.fullmatch(line)
        if found and (project := by_folder.get(posixpath.normpath(found["folder"] or "."))):
            names = re.findall(r"[\w.-]+", found["names"])
            extras, groups = (names, []) if found.re is _EXTRAS else ([], names)
            by_folder[project.folder] = replace(
                project,
                extras=tuple(dict.fromkeys([*project.extras, *extras])),
                groups=tuple(dict.fromkeys([*project.groups, *groups])),
            )
        elif line.startswith("-"):
            others.append(line.split(maxsplit=1))
        elif not line.startswith("."):
            others.append([line])
        elif posixpath.normpath(line) not in by_folder:
            others.append(["--editable", line])
    installed = {word for project in projects for word in project.requirements} | {"-r", "-c"}
    is_needed = not installed.issuperset(word for words in others for word in words)
    return list(by_folder.values()), others if is_needed else []


def _install_others(others: Sequence[Sequence[str]]) -> list[str]:
    """Install files, folders and groups, and then named packages, which may override their pins."""
    named, listed, options = list[str](), list[str](), list[str]()
    for words in others:
        if not words[0].startswith("-"):
            named += words
        elif re.match(r"-[re]|--(requirement|editable|group)", words[0]):
            listed += words
        else:
            options += words
    return [f"{_INSTALL} {shlex.join([*options, *each])}" for each in (listed, named) if each]


def _complete(suite: Suite, files: Files, python: str) -> Suite:
    """Fill in a suite's runner and command."""
    path = validate_suite_path(files, suite.path)
    here, project = within(files, path), within(files, _project_folder(files, path))
    runner = suite.runner or LANGUAGE.runner_in(suite.command or "") or _runner(here, project)
    if suite.command:
        return filled_in(suite, runner, suite.command, path)
    if runner == "django":
        folder, script = posixpath.split(_django_script(here) or "manage.py")
        path = posixpath.normpath(posixpath.join(path, folder))
        arguments = f"{script} test --noinput" if script == "manage.py" else script
    else:
        arguments = _discovery(here) if runner == "unittest" else "-m pytest"
    return filled_in(suite, runner, f"{python} {arguments}", path)


def _project_folder(files: Files, folder: str) -> str:
    """Return the nearest project at or above `folder`. A tests folder is never a project."""
    while folder not in ("", ".") and (
        posixpath.basename(folder) in ("test", "tests") or not is_project(within(files, folder))
    ):
        folder = posixpath.dirname(folder)
    return folder or "."


def _runner(here: Files, project: Files) -> RunnerName:
    """Detect the runner. When in doubt choose pytest, which also runs most unittest tests."""
    said = "\n".join(text for path, text in project.items() if is_manifest(path))
    has_pytest_file = any(posixpath.basename(path) in _PYTEST_FILES for path in project)
    if has_pytest_file or LANGUAGE.runner_in(said) == "pytest":
        return "pytest"
    script = _django_script(here)
    if script and (script != "runtests.py" or "django" in said.lower()):
        return "django"
    is_named = re.search(LANGUAGE.runners["unittest"].command, said)
    is_meant = is_named or not any(map(_FOUND_BY_PYTEST.search, here))
    return "unittest" if is_meant and len(_import_roots(here)) == 1 else "pytest"


def _django_script(files: Files) -> str | None:
    """Find a `manage.py` with most tests below it (so not an example's), or `runtests.py`."""
    tests = list(filter(_FOUND_BY_UNITTEST.search, files))
    scripts = (path for path in files if posixpath.basename(path) == "manage.py")
    for script in sorted(scripts, key=len):
        folder = script.removesuffix("manage.py")
        is_django = any(p.startswith(folder) and "settings" in p for p in files)
        if is_django and 2 * sum(path.startswith(folder) for path in tests) >= len(tests):
            return script
    return "runtests.py" if "runtests.py" in files else None


def _discovery(files: Files) -> str:
    """Return unittest's arguments. Discovery enters only packages, so start in their parent."""
    roots = _import_roots(files)
    start = roots.most_common(1)[0][0] if roots else ""
    return f"-m unittest discover -s {shlex.quote(start)}" if start else "-m unittest discover"


def _import_roots(files: Files) -> Counter[str]:
    roots = Counter[str]()
    for path in filter(_FOUND_BY_UNITTEST.search, files):
        folder = posixpath.dirname(path)
        while folder and f"{folder}/__init__.py" in files:
            folder = posixpath.dirname(folder)
        roots[folder] += 1
    return roots


def _detected_setup(
    projects: Sequence[PythonProject], tools: set[str], version: str | None
) -> list[str]:
    poetry = "poetry" in tools or any(project.lock == "poetry" for project in projects)
    return [
        INSTALL_UV,
        *([_INSTALL_POETRY] if poetry else []),
        _make_venv(projects[0].folder, version),
        *(command for project in projects for command in _install(project)),
        *([REMOVE_POETRY] if poetry and "poetry" not in tools else []),
    ]


def _given_setup(
    given: Sequence[str], linked: Sequence[PythonProject], tools: set[str], version: str | None
) -> list[str]:
    """Return the config's set-up commands, plus a virtualenv and the tools that they call."""
    return [
        *([] if version else [VENV_WITH_PIP]),
        *([INSTALL_UV] if tools or linked or version else []),
        *([_make_venv(".", version), f"{_INSTALL} pip"] if version else []),
        *([_INSTALL_POETRY] if "poetry" in tools else []),
        *given,
        *map(_link, linked),
    ]


def _needs_link(project: PythonProject, given: Sequence[str]) -> bool:
    """Check whether the config's install would leave every tree testing set-up's copy of it."""
    text = "\n".join(given)
    if not project.installable or "--no-build-isolation" in text:
        return False
    if install := _INSTALLS_ITSELF.search(text):
        return project.generates or not _EDITABLE.search(install[0])
    return project.generates and ("uv sync" in text or "poetry install" in text)


def _make_venv(folder: str, version: str | None) -> str:
    """Return the command to create a virtualenv, with the project's Python if uv can get it."""
    make = 'uv venv "$VIRTUAL_ENV"'
    chosen = f"{make} --python {version} || " if version else ""
    return run_in(folder, f"{chosen}{make} || (cd && {make})")


def ensure_pytest(*, with_uv: bool) -> str:
    install = _INSTALL if with_uv else "python -m pip install"
    return f"python -c 'import pytest' 2>/dev/null || {install} pytest"


def _install(project: PythonProject) -> list[str]:
    """Return the commands that install the project and its test dependencies."""
    itself = [_link(project)] if project.installable else []
    if project.lock:
        # A manifest that was edited with no network has an outdated lock file.
        relock = f"git diff --quiet HEAD -- pyproject.toml || {project.lock} lock"
        return [run_in(project.folder, relock), run_in(project.folder, _locked(project)), *itself]
    arguments = [*_own_dependencies(project), *_repeat_option("--group", project.groups)]
    arguments += project.requirements
    if not arguments:
        return itself
    return [*itself, run_in(project.folder, f"{_INSTALL} {shlex.join(arguments)}")]


def _link(project: PythonProject) -> str:
    """Return the editable install command. Only it uses uv's cache, to keep build requirements."""
    return run_in(project.folder, "uv pip install --no-deps --editable .")


def _rebuild(project: PythonProject) -> str:
    command = "uv pip install --offline --no-deps --reinstall --editable ."
    if not project.generates:
        command = f"git diff --quiet HEAD -- pyproject.toml setup.cfg || {command}"
    return run_in(project.folder, command)


def _locked(project: PythonProject) -> str:
    """Return the command to install a lock file, by export so as to use the operator's mirror."""
    group, extra = ("--group", "--extra") if project.lock == "uv" else ("--with", "--extras")
    groups = shlex.join(_repeat_option(group, project.groups))
    extras = shlex.join(_repeat_option(extra, project.extras))
    if project.lock == "poetry":
        export = f"poetry export --without-hashes {groups} {extras} --output {_LOCKED}"
    else:
        selection = f"--quiet --frozen --all-packages --no-default-groups {groups} {extras}"
        if project.own_indexes:
            return _collapse_spaces(f"uv sync --no-cache --compile-bytecode --inexact {selection}")
        export = f"uv export {selection} --no-emit-project --output-file {_LOCKED}"
    return _collapse_spaces(f"{export} && {_INSTALL} --no-deps --requirement {_LOCKED}")


def _own_dependencies(project: PythonProject) -> list[str]:
    if project.installable:
        return ["--editable", f".[{','.join(project.extras)}]" if project.extras else "."]
    if project.declares_dependencies:
        return ["-r", "pyproject.toml", *_repeat_option("--extra", project.extras)]
    return []


def _repeat_option(option: str, values: Iterable[str]) -> list[str]:
    return [f"{option}={value}" for value in values]


def _collapse_spaces(command: str) -> str:
    return " ".join(command.split())
