"""What Reprobot has to know about a language's tools, to work out a recipe from its manifests."""

from collections.abc import Mapping
from typing import Protocol

from bot.config import Config, RunnerName
from bot.languages.package_managers import PackageManager
from bot.workspace.recipe import Recipe

Files = Mapping[str, str]
"""Every path in a tree, with the text of those for which some `is_manifest` holds."""


class Ecosystem(Protocol):
    """A module of pure functions."""

    @property
    def RUNNERS(self) -> Mapping[RunnerName, str]:
        """Its test runners, each with a regular expression that finds it in a command."""

    @property
    def PACKAGE_MANAGER(self) -> PackageManager: ...

    def is_manifest(self, path: str) -> bool:
        """Whether `detect` needs this file's text."""

    def weight(self, files: Files) -> int:
        """0 if this is not such a project; otherwise 1, and 1 more for each file of tests."""

    def detect(self, files: Files, config: Config) -> Recipe | None:
        """The config's `setup`, `build`, `env` and `test`, with what they leave out filled in.

        Any suite in the config that names a runner names one of this ecosystem's.
        """

    def declared(self, path: str, text: str) -> set[str]:
        """A line for each thing in a manifest that decides what gets installed."""
