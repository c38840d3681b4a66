"""The shell commands that install a Python project. All that they add lives outside the clone."""

import shlex
from collections.abc import Iterable

from bot.languages.base.folders import run_in
from bot.languages.python.recipe.project import PythonProject

# Bytecode that a test run wrote could outlive an edit in the same second. Set-up compiles instead.
NO_BYTECODE = {"PYTHONDONTWRITEBYTECODE": "1"}
ENV = {
    "PATH": "$HOME/venv/bin:$HOME/tools/bin:$PATH",
    "VIRTUAL_ENV": "$HOME/venv",
    # So that a config's own `uv sync` and `uv run` use that virtualenv, and need no network later.
    "UV_PROJECT_ENVIRONMENT": "$HOME/venv",
    "UV_NO_SYNC": "1",
    **NO_BYTECODE,
}
UV_SCRIPT = "tools/install_uv.py"

# From $HOME, since in the clone a .python-version file could leave pyenv with no python3.
INSTALL_UV = f"cd && python3 {UV_SCRIPT}"
VENV_WITH_PIP = 'cd && python3 -m venv "$VIRTUAL_ENV"'
INSTALL_POETRY = (
    "cd && uv venv --quiet tools/poetry && "
    "uv pip install --quiet --no-cache --python tools/poetry poetry poetry-plugin-export && "
    "ln -s ../poetry/bin/poetry tools/bin/poetry"
)
# Every file in a snapshot is copied for every tree, and Poetry has thousands.
REMOVE_POETRY = "cd && rm -rf tools/poetry tools/bin/poetry .cache/pypoetry"
# By hash, so that it is never stale, whatever happens to a file's time.
PRECOMPILE = (
    "git ls-files '*.py' | python -m compileall -qq --invalidation-mode checked-hash -i - || true"
)

_INSTALL = "uv pip install --no-cache --compile-bytecode"
_LOCKED = '"$HOME/locked.txt"'


def make_venv(project: PythonProject) -> str:
    """Return the command to create a virtualenv, with the project's Python if uv can get it."""
    return run_in(project.folder, 'uv venv "$VIRTUAL_ENV" || (cd && uv venv "$VIRTUAL_ENV")')


def ensure_pytest(*, with_uv: bool) -> str:
    install = _INSTALL if with_uv else "python -m pip install"
    return f"python -c 'import pytest' 2>/dev/null || {install} pytest"


def install(project: PythonProject) -> list[str]:
    """Return the commands that install the project and its test dependencies."""
    itself = [link(project)] if project.installable else []
    if project.lock:
        # A manifest that was edited with no network has an outdated lock file.
        relock = f"git diff --quiet HEAD -- pyproject.toml || {project.lock} lock"
        return [run_in(project.folder, relock), run_in(project.folder, _locked(project)), *itself]
    arguments = [*_own_dependencies(project), *_repeat_option("--group", project.groups)]
    arguments += project.requirements
    if not arguments:
        return itself
    return [*itself, run_in(project.folder, f"{_INSTALL} {shlex.join(arguments)}")]


def link(project: PythonProject) -> str:
    """Return the editable install command. Only it uses uv's cache, to keep build requirements."""
    return run_in(project.folder, "uv pip install --no-deps --editable .")


def rebuild(project: PythonProject) -> str:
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
