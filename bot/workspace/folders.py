"""The folders of a repository's packages. The root is `.`."""

import posixpath
import shlex
from collections.abc import Iterable

from bot.config import PATHS
from bot.errors import ConfigError
from bot.workspace.ecosystem import Files


def checked(files: Files, path: str) -> str:
    """A suite's `path`. Raises ConfigError."""
    folder = posixpath.normpath(path)
    if folder != "." and not any(each.startswith(f"{folder}/") for each in files):
        raise ConfigError(
            f"{PATHS[0]}: `test.path` is `{path}`, which is not a folder of the repository."
        )
    return folder


def nearest(path: str, folders: Iterable[str]) -> str | None:
    """The innermost that is or holds `path`."""
    above = (each for each in folders if each == "." or f"{path}/".startswith(f"{each}/"))
    return max(above, key=lambda each: (each != ".", len(each)), default=None)


def run_in(folder: str, command: str) -> str:
    return command if folder == "." else f"cd {shlex.quote(f'./{folder}')}; {command}"
