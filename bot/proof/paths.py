"""Paths inside a repository. They use `/`, and the root is the empty string."""

import posixpath
from collections.abc import Iterable
from fnmatch import fnmatchcase


def join(*parts: str) -> str:
    path = posixpath.normpath(posixpath.join(*parts))
    return "" if path == "." else path


def folders_of(path: str) -> list[str]:
    """Every folder that holds `path`, outermost first, without the root."""
    parts = path.split("/")
    return ["/".join(parts[:end]) for end in range(1, len(parts))]


def matches(path: str, patterns: Iterable[str]) -> bool:
    """Whether any of the files, folders or globs covers `path`. `**/` may stand for nothing."""
    forms = {form for p in patterns for form in (join(p), join(p).replace("**/", ""))}
    return any(fnmatchcase(each, form) for each in (*folders_of(path), path) for form in forms)
