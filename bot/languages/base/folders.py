"""The folders of a repository's packages. The root is `.`."""

import posixpath
import shlex
from collections.abc import Container, Iterator

from bot.config import PATHS
from bot.errors import ConfigError
from bot.languages.base.detector import Files


def validate_suite_path(files: Files, path: str) -> str:
    """Normalize a suite's `path`. Raise ConfigError if it is not a folder of the repository."""
    folder = posixpath.normpath(path)
    if folder != "." and not any(each.startswith(f"{folder}/") for each in files):
        raise ConfigError(
            f"{PATHS[0]}: `test.path` is `{path}`, which is not a folder of the repository."
        )
    return folder


def upwards(path: str) -> Iterator[str]:
    """Yield the path, then each folder that holds it, ending with the root."""
    while path not in ("", "."):
        yield path
        path = path.rpartition("/")[0]
    yield "."


def nearest(path: str, folders: Container[str]) -> str | None:
    """Return the innermost of the folders that is or holds `path`."""
    return next((each for each in upwards(path) if each in folders), None)


def run_in(folder: str, command: str) -> str:
    return command if folder == "." else f"cd {shlex.quote(f'./{folder}')}; {command}"
