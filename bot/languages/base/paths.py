"""Paths inside a repository, which use `/`.

As a package's folder, such as a suite's `path`, the root is `.`. As a prefix it is the empty
string, which is what `join` returns for it.
"""

import posixpath
from collections.abc import Container, Iterator


def join(*parts: str) -> str:
    path = posixpath.normpath(posixpath.join(*parts))
    return "" if path == "." else path


def stem(path: str) -> str:
    return posixpath.splitext(posixpath.basename(path))[0]


def parent(path: str) -> str:
    """Return the folder that a file is in, which is `.` at the root."""
    return posixpath.dirname(path) or "."


def folders_of(path: str) -> list[str]:
    """Return every folder that holds `path`, outermost first, without the root."""
    parts = path.split("/")
    return ["/".join(parts[:end]) for end in range(1, len(parts))]


def upwards(path: str) -> Iterator[str]:
    """Yield the path, then each folder that holds it, ending with `.`."""
    while path not in ("", "."):
        yield path
        path = path.rpartition("/")[0]
    yield "."


def nearest(path: str, folders: Container[str]) -> str | None:
    """Return the innermost of the folders that is or holds `path`."""
    return next((each for each in upwards(path) if each in folders), None)
