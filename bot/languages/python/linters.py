"""Python's formatters, linters and type checkers."""

import re
from collections.abc import Mapping
from dataclasses import replace

from bot.languages.base.language import HOOK_FILES, TASK_FILES, Linter

_FILES = r"\.pyi?$"
_INI = r"setup\.cfg|tox\.ini"
_PYPROJECT = r"pyproject\.toml"


def _signs(name: str, *more: tuple[str, str]) -> tuple[tuple[str, str], ...]:
    return ((_PYPROJECT, rf"^\[tool\.{name}[].]"), (HOOK_FILES, rf"id: *{name}\s*$"), *more)


def _scope_type_checker(tool: Linter, files: Mapping[str, str]) -> Linter:
    """Limit a type checker to its configured files, or else skip tests, which are seldom typed."""
    header = rf"^\[(?:tool\.)?{tool.name}]\s*$((?:\n(?!\[).*)*)"
    settings = "\n".join(s for text in files.values() for s in re.findall(header, text, re.M))
    if re.search(r"^(files|packages|modules|include) *=", settings, re.MULTILINE):
        return replace(tool, command=tool.command.removesuffix(" {files}"))
    return replace(tool, files=rf"^(?!(.*/)?(tests?/|test_|conftest\.py)).*{tool.files}")


LINTERS = (
    Linter(
        "ruff format",
        "ruff format --force-exclude --no-cache {files}",
        _FILES,
        ((TASK_FILES, r"\bruff[ -]format\b"), (_PYPROJECT, r"ruff format|^\[tool\.ruff\.format]")),
        formats=True,
        package="ruff",
    ),
    Linter(
        "black",
        "black --quiet {files}",
        _FILES,
        _signs("black"),
        formats=True,
        exit_codes=(0,),
        package="black",
    ),
    Linter(
        "isort",
        "isort --quiet --filter-files {files}",
        _FILES,
        _signs("isort", (r"\.isort\.cfg", ""), (_INI, r"^\[(tool:)?isort]")),
        formats=True,
        package="isort",
    ),
    Linter(
        "ruff",
        "ruff check --no-fix --force-exclude --no-cache --output-format=pylint {files}",
        _FILES,
        _signs("ruff", (r"\.?ruff\.toml", ""), (HOOK_FILES, r"id: *ruff-check")),
        package="ruff",
    ),
    Linter(
        "flake8",
        "flake8 --format=default .",  # its `exclude` does not apply to files that are named
        _FILES,
        _signs("flake8", (r"\.flake8", ""), (_INI, r"^\[flake8]")),
        package="flake8",
        plugins=r"flake8-.*|pep8-naming",
    ),
    Linter(
        "pylint",
        "pylint --exit-zero --output-format=text "
        "--msg-template='{path}:{line}: {symbol}: {msg}' {files}",
        _FILES,
        _signs("pylint", (r"\.?pylintrc", "")),
        exit_codes=(0,),
        package="pylint",
        plugins=r"pylint-.*",
    ),
    Linter(
        "mypy",
        "mypy --no-pretty --no-color-output {files}",
        _FILES,
        _signs("mypy", (r"\.?mypy\.ini", ""), (_INI, r"^\[mypy]")),
        package="mypy",
        plugins=r"types-.*|.*-stubs",
        adapt=_scope_type_checker,
    ),
    Linter(
        "pyright",
        "PYRIGHT_PYTHON_IGNORE_WARNINGS=1 pyright {files}",  # or it asks PyPI for a newer one
        _FILES,
        _signs("pyright", (r"pyrightconfig\.json", "")),
        package="pyright",
        adapt=_scope_type_checker,
    ),
)
