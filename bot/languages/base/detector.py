"""The interface that each language implements to derive a recipe from its manifests."""

from collections.abc import Mapping
from typing import Protocol

from bot.config import Config, RunnerName, Suite
from bot.workspace.recipe import Recipe

Files = Mapping[str, str]
"""Every path in a tree, with the text of those for which some `is_manifest` holds."""


class Detector(Protocol):
    """A module of pure functions that detects one language's recipe."""

    def is_manifest(self, path: str) -> bool:
        """Check whether `detect` needs this file's text."""

    def weight(self, files: Files) -> int:
        """Score the files for this language: 0 if no such project, else 1 plus its test files."""

    def detect(self, files: Files, config: Config) -> Recipe | None:
        """Build a recipe from the config's `setup`, `build`, `env` and `test`, filling gaps.

        Any suite in the config that names a runner names one of this language's.
        """


def filled_in(given: Suite, runner: RunnerName | None, command: str, path: str) -> Suite:
    """Return a suite with what was detected, and the rest of its settings as they were given."""
    return given.model_copy(update={"runner": runner, "command": command, "path": path})
