"""How a repository is set up, built and tested."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from bot.config import Service, Suite
from bot.errors import ReprobotError

_REFERENCE = re.compile(r"\$(HOME|PATH)\b|\$\{(HOME|PATH)\}")
UNFETCHED = ".reprobot-missing"
"""The file in `$HOME` in which a recipe's tools list the packages that they had to do without."""


class NoRecipe(ReprobotError):
    code = "no_recipe"


@dataclass(frozen=True)
class Prebuild:
    """An incremental build of base, whose output every tree starts from."""

    command: str
    """It brings an earlier commit's output up to date, without the network."""
    outputs: tuple[str, ...] = ()
    """Git pathspecs of the output that the build tool would wrongly take to be up to date."""
    inputs: tuple[str, ...] = ()
    """Git pathspecs. A tree that differs from base in one of these starts without `outputs`."""


@dataclass(frozen=True)
class Recipe:
    """The commands and settings that set up, build and test a repository.

    Each command runs at the clone's root, in a shell of its own that stops at an error.
    """

    setup: tuple[str, ...] = ()
    """Commands run once, with the network. Changes to tracked files are undone afterwards."""
    build: tuple[str, ...] = ()
    """Commands run in every tree, without the network."""
    env: Mapping[str, str] = field(default_factory=dict)
    """Environment variables. Only `$HOME` and `$PATH` are expanded, to the sandbox's own."""
    suites: tuple[Suite, ...] = ()
    """The test suites, each with its runner and command."""
    allow: tuple[str, ...] = ()
    """The hosts that stay reachable after set-up."""
    prebuilds: tuple[Prebuild, ...] = ()
    """The builds that set-up ran on the repository's own code."""
    tools: Mapping[str, str] = field(default_factory=dict)
    """Scripts for set-up to call, by their paths under `$HOME`."""
    needs: Mapping[str, str] = field(default_factory=dict)
    """Programs that the sandbox must have already, each with the Debian package that has it."""
    services: tuple[Service, ...] = ()
    """Services, such as a database, started afresh in every tree before the build."""
    packages: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """In a monorepo: each package's folder, and the folders of those that it depends on."""
    untested: tuple[str, ...] = ()
    """The packages of a monorepo whose tests no suite runs."""
    calls_other_toolchains: bool = field(default=False, compare=False)
    """Whether set-up may build another language's code, and so comes after that one's."""
    command_files: tuple[str, ...] = field(default=(), compare=False)
    """The files that the test commands were read from, which a change may not alter."""
    untested_languages: tuple[str, ...] = field(default=(), compare=False)
    """The languages that have tests which no suite runs."""
    without_a_suite: str = field(default="", compare=False)
    """The main language, if it has all of the repository's tests and no suite runs them."""

    @property
    def may_go_without(self) -> bool:
        return any(UNFETCHED in script for script in self.tools.values())


@dataclass(frozen=True)
class FileRules:
    """What a workspace needs to know of the languages' files, from `languages.dependencies`.

    Nothing has a default, since a snapshot that ignored a manifest would be stale.
    """

    is_setup_input: Callable[[str], bool]
    """Checks whether a change to the file at a path calls for a new snapshot."""
    is_lock_file: Callable[[str], bool]
    leftovers: tuple[str, ...]
    """Gitignore patterns for caches and reports, in case the repository does not ignore them."""
    bytecode: tuple[tuple[str, str, str], ...]
    """Compiled files to delete when their source changes: its suffix, their folder and ending."""


def expand(env: Mapping[str, str], *, home: str, path: str) -> dict[str, str]:
    values = {"HOME": home, "PATH": path}
    return {
        name: _REFERENCE.sub(lambda match: values[match[1] or match[2]], value)
        for name, value in env.items()
    }
