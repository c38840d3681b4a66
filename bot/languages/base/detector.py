"""The interface by which a language derives a recipe from its manifests, and its common steps."""

import posixpath
import re
import shlex
from collections.abc import Mapping
from typing import Protocol

from bot.config import PATHS, Config, RunnerName, Suite
from bot.errors import ConfigError
from bot.languages.base.paths import nearest, parent
from bot.languages.file_kinds import SHOWCASE, TEST_FOLDER, VENDORED_OR_FIXTURE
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


def within(files: Files, folder: str) -> Files:
    """Return the files in a folder, by their paths from there."""
    if folder == ".":
        return files
    start = f"{folder}/"
    return {path[len(start) :]: text for path, text in files.items() if path.startswith(start)}


def tested_projects(files: Files, manifest: re.Pattern[str], tests: str) -> list[str]:
    """Return the folders with a manifest and with a file that matches `tests` from there."""
    foreign = (SHOWCASE, TEST_FOLDER, VENDORED_OR_FIXTURE)
    own = (p for p in filter(manifest.search, files) if not any(f.search(p) for f in foreign))
    folders = {parent(path) for path in own}
    homes = ((nearest(path, folders), path) for path in (files if folders else ()))
    return sorted({f for f, path in homes if f and re.search(tests, path.removeprefix(f"{f}/"))})


def filled_in(given: Suite, runner: RunnerName | None, command: str, path: str) -> Suite:
    """Return a suite with what was detected, and the rest of its settings as they were given."""
    return given.model_copy(update={"runner": runner, "command": command, "path": path})


def validate_suite_path(files: Files, path: str) -> str:
    """Normalize a suite's `path`. Raise ConfigError if it is not a folder of the repository."""
    folder = posixpath.normpath(path)
    if folder != "." and not any(each.startswith(f"{folder}/") for each in files):
        raise ConfigError(
            f"{PATHS[0]}: `test.path` is `{path}`, which is not a folder of the repository."
        )
    return folder


def run_in(folder: str, command: str) -> str:
    return command if folder == "." else f"cd {shlex.quote(f'./{folder}')}; {command}"
