"""Paths inside a repository. They use `/`, and the root is the empty string."""

import posixpath
import re
from collections.abc import Collection, Iterable, Iterator
from fnmatch import translate
from functools import lru_cache

from bot.patterns import alternatives, items

_SEPARATOR = r"[,;\n]"


def join(*parts: str) -> str:
    path = posixpath.normpath(posixpath.join(*parts))
    return "" if path == "." else path


def folders_of(path: str) -> list[str]:
    """Return every folder that holds `path`, outermost first, without the root."""
    parts = path.split("/")
    return ["/".join(parts[:end]) for end in range(1, len(parts))]


def matches(path: str, patterns: Iterable[str]) -> bool:
    """Return whether any of the files, folders or globs covers `path`."""
    places = (*folders_of(path), path)
    return any(any(map(_compiled(pattern).match, places)) for pattern in patterns)


def unmatched(patterns: Iterable[str], files: Collection[str]) -> list[str]:
    """Return the patterns, or items of a list in one, that cover none of the files."""
    listed = (item for each in patterns for item in items(each, _SEPARATOR) or [each])
    return [each for each in listed if not any(matches(path, [each]) for path in files)]


@lru_cache(maxsize=1024)
def _compiled(pattern: str) -> re.Pattern[str]:
    return re.compile("|".join(map(translate, set(_globs(pattern)))))


def _globs(pattern: str) -> Iterator[str]:
    """Yield each interpretation of the pattern, for fnmatch, whose `*` also matches `/`.

    `**/` may match nothing, brackets may be part of a name, as in `app/[id]`, and a backslash may
    escape a bracket or separate folders.
    """
    for typed in alternatives(pattern, _SEPARATOR):
        unescaped = re.sub(r"\\([][])", r"\1", typed).replace("\\", "/").lstrip("/")
        for glob in (join(typed), join(unescaped), join(unescaped).replace("[", "[[]")):
            yield from (glob, glob.replace("**/", ""))
