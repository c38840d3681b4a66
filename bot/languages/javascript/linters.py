"""The formatters, linters and type checker of JavaScript and TypeScript."""

import re
from collections.abc import Mapping
from dataclasses import replace

from bot.languages.base.language import Linter

_FILES = r"\.([cm]?[jt]sx?|vue|svelte)$"


def _signs(name: str) -> tuple[tuple[str, str], ...]:
    """Return the signs that a package.json script runs the tool. A dependency is not enough."""
    return ((r"package\.json", rf'(?s)"scripts"\s*:\s*{{.*?": *"([^"\n]*[ ;&])?{name}[ "]'),)


def _adapt_biome(tool: Linter, files: Mapping[str, str]) -> Linter:
    """Leave formatting unchecked if the repository does."""
    if re.search(r"biome (check|ci|format)", files["package.json"]):
        return tool
    return replace(tool, command=tool.command.replace("biome check", "biome lint"))


def _adapt_tsc(tool: Linter, files: Mapping[str, str]) -> Linter:
    """Follow references: a tsconfig.json with only those has no files, and always passes."""
    if not re.search(r'"references"\s*:\s*\[\s*[^]\s]', files["tsconfig.json"]):
        return tool
    return replace(tool, command=tool.command.replace("--noEmit", "--build"))


LINTERS = (
    Linter(
        "prettier",
        "prettier --write {files}",
        _FILES,
        _signs("prettier"),
        formats=True,
        exit_codes=(0,),
    ),
    Linter("eslint", "eslint --no-color {files}", _FILES, _signs("eslint")),
    Linter(
        "biome",
        "biome check --reporter=github {files}",
        _FILES,
        _signs("biome"),
        adapt=_adapt_biome,
    ),
    Linter("oxlint", "oxlint --format=unix {files}", _FILES, _signs("oxlint")),
    Linter(
        "tsc",
        "tsc --noEmit --pretty false",
        r"\.[cm]?tsx?$",
        ((r"tsconfig\.json", ""),),
        exit_codes=(0, 1, 2),
        adapt=_adapt_tsc,
    ),
)
