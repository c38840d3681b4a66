"""Choosing the tools that check a repository, and installing them in its snapshot."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import Self

from bot.config import Config, OwnCheck
from bot.git import Mirror
from bot.languages import collect
from bot.languages.base import pypi
from bot.languages.base.language import Linter
from bot.workspace import Recipe

LINTERS = collect(lambda language: language.linters)
SEMGREP_RULES = (".semgrep.yml", ".semgrep.yaml", "semgrep.yml", "semgrep.yaml", ".semgrep")
SEMGREP = Linter(
    "semgrep",
    "semgrep scan --quiet --vim --no-rewrite-rule-ids --metrics=off --disable-version-check",
    package="semgrep",
)


@dataclass(frozen=True)
class Toolkit:
    tools: tuple[Linter, ...]
    packages: Mapping[str, list[str]]
    """The pip requirements that set-up installs for each tool's package, plugins included."""

    @classmethod
    async def read(cls, mirror: Mirror, rev: str, config: Config) -> Self:
        entries = await mirror.files(rev)
        telling = re.compile("|".join([pypi.LISTS, *(p for t in LINTERS for p, _ in t.signs)]))
        files = await mirror.texts(entries, filter(telling.fullmatch, entries))
        return cls.of(files, entries, config)

    @classmethod
    def of(cls, files: Mapping[str, str], paths: Collection[str], config: Config) -> Self:
        if config.checks is None:
            used = (tool for tool in LINTERS if _is_used(tool, files))
            tools = needed = [tool.adapt(tool, files) if tool.adapt else tool for tool in used]
        else:
            tools = [_configured(check) for check in config.checks]
            words = {word for tool in tools for word in re.findall(r"[\w-]+", tool.command)}
            needed = [tool for tool in (*LINTERS, SEMGREP) if tool.package in words]
        semgrep = _semgrep(paths)
        installed = [] if config.setup == () else [*needed, *semgrep]
        packages = {t.package: pypi.requirements(t, files) for t in installed if t.package}
        return cls((*tools, *semgrep), packages)

    def added_to(self, recipe: Recipe) -> Recipe:
        installs = (pypi.install(name, wanted) for name, wanted in self.packages.items())
        return replace(recipe, setup=(*recipe.setup, *installs))

    def unpack_command(self, tool: Linter) -> str:
        """Return the shell prefix that unpacks the packages which a tool's command needs."""
        named = [name for name in self.packages if name in re.findall(r"[\w-]+", tool.command)]
        return "".join(f"{pypi.unpack(name)}; " for name in named)


def _is_used(tool: Linter, files: Mapping[str, str]) -> bool:
    return any(
        re.fullmatch(path_sign, path) and re.search(text_sign, text, re.MULTILINE)
        for path_sign, text_sign in tool.signs
        for path, text in files.items()
    )


def _configured(check: OwnCheck) -> Linter:
    words = check.command.replace("{files}", "").split()
    return Linter(check.name or " ".join(words)[:60], check.command, exit_codes=None)


def _semgrep(paths: Collection[str]) -> list[Linter]:
    tops = {path.partition("/")[0] for path in paths}
    rules = " ".join(f"--config={name}" for name in SEMGREP_RULES if name in tops)
    return [replace(SEMGREP, command=f"{SEMGREP.command} {rules} {{files}}")] if rules else []
