"""Choosing the tools that check a repository, and installing them in its snapshot."""

import asyncio
import re
import shlex
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

from bot.config import Config, OwnCheck
from bot.git import Mirror
from bot.languages import collect
from bot.languages.base import pypi
from bot.languages.base.language import Linter
from bot.languages.base.steps import Step
from bot.recipes.declared import is_read, jobs_in
from bot.workspace import Recipe

LINTERS = collect(lambda language: language.linters)
PROGRAM_FOLDERS = collect(lambda language: language.program_folders)
_NOT_A_CHECK = {"--version", "--help", "--verifytypes", "--outputjson"}
_NEEDS_NETWORK = ("--install-types", "--non-interactive")
SEMGREP_RULES = (".semgrep.yml", ".semgrep.yaml", "semgrep.yml", "semgrep.yaml", ".semgrep")
SEMGREP = Linter(
    "semgrep",
    "semgrep scan --quiet --vim --no-rewrite-rule-ids --metrics=off --disable-version-check",
    package="semgrep",
)


@dataclass(frozen=True)
class Toolkit:
    """A repository's linters, formatters and scanners, and the packages that provide them."""

    tools: tuple[Linter, ...]
    packages: Mapping[str, list[str]]
    """The pip requirements that set-up installs for each tool's package, plugins included."""
    offered_packages: tuple[str, ...] = ()
    """The packages on the model's PATH: all but one that would hide the repository's own code."""

    @classmethod
    async def read(cls, mirror: Mirror, rev: str, config: Config) -> Self:
        entries = await mirror.files(rev)
        telling = re.compile("|".join([pypi.LISTS, *(p for t in LINTERS for p, _ in t.signs)]))
        files = await mirror.texts(
            entries, (p for p in entries if telling.fullmatch(p) or is_read(p))
        )
        return await asyncio.to_thread(cls.of, files, entries, config)

    @classmethod
    def of(cls, files: Mapping[str, str], paths: Collection[str], config: Config) -> Self:
        steps = [step for job in jobs_in(files) for step in job.steps if step.folder == "."]
        if config.checks is None:
            tools = needed = list(filter(None, (_as_used(tool, files, steps) for tool in LINTERS)))
        else:
            tools = [_configured(check) for check in config.checks]
            words = {word for tool in tools for word in re.findall(r"[\w-]+", tool.command)}
            needed = [tool for tool in (*LINTERS, SEMGREP) if tool.package in words]
        semgrep = _semgrep(paths)
        installed = [] if config.setup == () else [*needed, *semgrep]
        in_ci = [word for step in steps for word in step.words]
        packages = {t.package: pypi.requirements(t, files, in_ci) for t in installed if t.package}
        offered = tuple(name for name in packages if not pypi.is_project(name, files))
        return cls((*tools, *semgrep), packages, offered)

    @property
    def commands(self) -> list[str]:
        """The tools' commands as the model is given them."""
        return [(t.by_hand or t.command).replace("{files}", "FILES") for t in self.tools]

    def added_to(self, recipe: Recipe) -> Recipe:
        installs = (pypi.install(name, wanted) for name, wanted in self.packages.items())
        return replace(recipe, setup=(*recipe.setup, *installs))

    def unpack_command(self, tool: Linter) -> str:
        """Return the shell prefix that unpacks the packages which a tool's command needs."""
        named = [name for name in self.packages if name in re.findall(r"[\w-]+", tool.command)]
        return "".join(f"{pypi.unpack(name)}; " for name in named)


def _as_used(tool: Linter, files: Mapping[str, str], steps: Sequence[Step]) -> Linter | None:
    """Return the tool as the repository calls it, or None if it is not in use."""
    if tool.follows_ci:
        for step in steps:
            words = step.words[2:] if step.words[1:2] == ("-m",) else step.words
            if words[:1] == (tool.name,) and not _NOT_A_CHECK.intersection(words):
                given = shlex.join(word for word in words[1:] if word not in _NEEDS_NETWORK)
                return replace(tool, command=f"{tool.command.rpartition(' ')[0]} {given}".strip())
    is_called = any(step.words[:2] == tuple(tool.name.split()) for step in steps)
    if not (_is_used(tool, files) or (tool.formats and is_called)):
        return None
    return tool.adapt(tool, files) if tool.adapt else tool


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
