"""Choosing the tools that check a repository, and installing them in its snapshot."""

import re
import shlex
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import Self

from bot.checks import pins
from bot.checks.tools import SEMGREP, SEMGREP_RULES, TOOLS, Tool
from bot.config import Config, OwnCheck
from bot.git import Mirror
from bot.workspace import Recipe

_PYTHON = '"$(command -v python || command -v python3)"'


@dataclass(frozen=True)
class Toolkit:
    tools: tuple[Tool, ...]
    packages: Mapping[str, list[str]]
    """The pip requirements that set-up installs for each tool's package, plugins included."""

    @classmethod
    async def read(cls, mirror: Mirror, rev: str, config: Config) -> Self:
        entries = await mirror.files(rev)
        telling = re.compile("|".join([pins.LISTS, *(p for t in TOOLS for p, _ in t.signs)]))
        files = await mirror.texts(entries, filter(telling.fullmatch, entries))
        return cls.of(files, entries, config)

    @classmethod
    def of(cls, files: Mapping[str, str], paths: Collection[str], config: Config) -> Self:
        if config.checks is None:
            tools = needed = [_adapted(tool, files) for tool in TOOLS if _is_used(tool, files)]
        else:
            tools = [_configured(check) for check in config.checks]
            words = {word for tool in tools for word in re.findall(r"[\w-]+", tool.command)}
            needed = [tool for tool in (*TOOLS, SEMGREP) if tool.package in words]
        semgrep = _semgrep(paths)
        installed = [] if config.setup == () else [*needed, *semgrep]
        packages = {t.package: pins.requirements(t, files) for t in installed if t.package}
        return cls((*tools, *semgrep), packages)

    def added_to(self, recipe: Recipe) -> Recipe:
        installs = (install(name, wanted) for name, wanted in self.packages.items())
        return replace(recipe, setup=(*recipe.setup, *installs))

    def unpack_command(self, tool: Tool) -> str:
        """Return the shell prefix that unpacks the packages which a tool's command needs."""
        named = [name for name in self.packages if name in re.findall(r"[\w-]+", tool.command)]
        return "".join(f"{unpack(name)}; " for name in named)


def install(name: str, requirements: list[str]) -> str:
    """Return a set-up command that installs a tool apart from the project's own packages.

    It is kept as one tar file, since every tree copies it. A failure must not fail set-up; it shows
    later as a check that was not run.
    """
    wanted = f'--target "$HOME/checks/{name}" {shlex.join(requirements)}'
    return (
        f"cd; {{ if command -v uv >/dev/null; then uv pip install --no-cache --python {_PYTHON} "
        f"{wanted}; else {_PYTHON} -m pip install --no-cache-dir {wanted}; fi && "
        f"tar -C checks -cf checks/{name}.tar {name}; }} || true; rm -rf checks/{name}"
    )


def unpack(name: str) -> str:
    folder = f"$HOME/checks/{name}"
    return (
        f'[ -d "{folder}" ] || tar -C "$HOME/checks" -xf "{folder}.tar"; '
        f'export PATH="{folder}/bin:$PATH" PYTHONPATH="{folder}${{PYTHONPATH:+:$PYTHONPATH}}"'
    )


def _is_used(tool: Tool, files: Mapping[str, str]) -> bool:
    return any(
        re.fullmatch(path_sign, path) and re.search(text_sign, text, re.MULTILINE)
        for path_sign, text_sign in tool.signs
        for path, text in files.items()
    )


def _adapted(tool: Tool, files: Mapping[str, str]) -> Tool:
    if tool.name in ("mypy", "pyright"):
        return _scope_type_checker(tool, files)
    # A tsconfig.json that only refers to others has no files of its own, and always passes.
    if tool.name == "tsc" and re.search(r'"references"\s*:\s*\[\s*[^]\s]', files["tsconfig.json"]):
        return replace(tool, command=tool.command.replace("--noEmit", "--build"))
    if tool.name == "biome" and not re.search(r"biome (check|ci|format)", files["package.json"]):
        return replace(tool, command=tool.command.replace("biome check", "biome lint"))
    return tool


def _scope_type_checker(tool: Tool, files: Mapping[str, str]) -> Tool:
    """Limit a type checker to its configured files, or else skip tests, which are seldom typed."""
    header = rf"^\[(?:tool\.)?{tool.name}]\s*$((?:\n(?!\[).*)*)"
    settings = "\n".join(s for text in files.values() for s in re.findall(header, text, re.M))
    if re.search(r"^(files|packages|modules|include) *=", settings, re.MULTILINE):
        return replace(tool, command=tool.command.removesuffix(" {files}"))
    return replace(tool, files=rf"^(?!(.*/)?(tests?/|test_|conftest\.py)).*{tool.files}")


def _configured(check: OwnCheck) -> Tool:
    words = check.command.replace("{files}", "").split()
    return Tool(check.name or " ".join(words)[:60], check.command, exit_codes=None)


def _semgrep(paths: Collection[str]) -> list[Tool]:
    tops = {path.partition("/")[0] for path in paths}
    rules = " ".join(f"--config={name}" for name in SEMGREP_RULES if name in tops)
    return [replace(SEMGREP, command=f"{SEMGREP.command} {rules} {{files}}")] if rules else []
