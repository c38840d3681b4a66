"""Matching paths, commands and labels against what reprobot.yml gives.

Another tool's patterns, such as npm's workspaces, follow that tool's rules, so their readers call
wcmatch or fnmatch directly.
"""

import posixpath
import re
import unicodedata
from collections.abc import Collection, Iterable, Iterator, Sequence
from fnmatch import translate
from functools import lru_cache
from itertools import accumulate

import bracex

CURLY_QUOTES = "“”„«»\u2018\u2019"
_SEPARATOR = r"[,;\n]"
_WILDCARD = re.compile(r"(\?|\[[^]\s]+\])")
_MOST_EXPANSIONS = 1_000


def matches(path: str, patterns: Iterable[str]) -> bool:
    """Return whether any of the files, folders or globs covers `path`."""
    places = list(accumulate(path.split("/"), "{}/{}".format))  # each folder, then the file
    return any(any(map(_compiled(pattern).match, places)) for pattern in patterns)


def unmatched(patterns: Iterable[str], files: Collection[str]) -> list[str]:
    """Return the patterns, or items of a list in one, that cover none of the files."""
    listed = (item for each in patterns for item in _items(each, _SEPARATOR) or [each])
    return [each for each in listed if not any(matches(path, [each]) for path in files)]


def matches_command(command: str, patterns: Sequence[str]) -> bool:
    """Return whether any pattern occurs in the script, as whole words. `*` stands for anything."""
    script = " ".join(command.replace("\\\n", " ").split())

    def found(pattern: str) -> bool:
        pieces = " ".join(pattern.split()).strip("* ").split("*")
        start = r"(?<![\w-])" if re.match(r"\w", pattern) else ""
        end = r"(?![\w-])" if re.search(r"(\w|\w \*)$", pattern) else ""
        return bool(re.search(start + ".*?".join(map(_expression, pieces)) + end, script))

    # A comma with no space after it belongs to the command, as in `kubectl delete pods,jobs`.
    return any(found(each) for typed in patterns for each in _alternatives(typed, r",\s|\n"))


def same_label(one: str, other: str) -> bool:
    """Return whether two names differ only in case, or in how their accents are encoded."""
    return len({unicodedata.normalize("NFD", name).casefold() for name in (one, other)}) == 1


def unquoted(text: str) -> str:
    """Return the text without outer spaces, or curly quotes around it."""
    text = text.strip()
    is_quoted = len(text) > 2 and text[0] in CURLY_QUOTES and text[-1] in CURLY_QUOTES
    return text[1:-1].strip() if is_quoted else text


@lru_cache(maxsize=1024)
def _compiled(pattern: str) -> re.Pattern[str]:
    return re.compile("|".join(map(translate, set(_globs(pattern)))))


def _globs(pattern: str) -> Iterator[str]:
    """Yield each interpretation of the pattern, for fnmatch, whose `*` also matches `/`.

    `**/` may match nothing, brackets may be part of a name, as in `app/[id]`, and a backslash may
    escape a bracket or separate folders.
    """
    for typed in _alternatives(pattern, _SEPARATOR):
        unescaped = re.sub(r"\\([][])", r"\1", typed).replace("\\", "/").lstrip("/")
        for glob in (
            _normalised(typed),
            _normalised(unescaped),
            _normalised(unescaped).replace("[", "[[]"),
        ):
            yield from (glob, glob.replace("**/", ""))


def _normalised(path: str) -> str:
    path = posixpath.normpath(path)
    return "" if path == "." else path


def _expression(piece: str) -> str:
    """Return a regular expression in which `?` and `[ab]` are wildcards, or plain text."""
    if not re.search(r"\w", _WILDCARD.sub("", piece)):
        return re.escape(piece)  # as wildcards alone, they would match nearly every command
    parts = _WILDCARD.split(piece)
    return "".join(
        # `translate` ends with an anchor of two characters.
        f"(?:{re.escape(part)}|{translate(part)[:-2]})" if index % 2 else re.escape(part)
        for index, part in enumerate(parts)
    )


def _alternatives(pattern: str, separator: str) -> set[str]:
    """Return the pattern as typed, and each of its items with the braces expanded."""
    expanded = (each for item in _items(pattern, separator) for each in _expand_braces(item))
    return {pattern, *filter(None, expanded)}


def _items(pattern: str, separator: str) -> list[str]:
    """Split a list that was typed as one value, at a regular expression outside braces."""
    found, depth, start = [], 0, 0
    for sign in re.finditer(rf"[{{}}]|{separator}", pattern):
        depth = max(depth + (sign[0] == "{") - (sign[0] == "}"), 0)
        if not depth and sign[0] != "}":
            found.append(pattern[start : sign.start()])
            start = sign.end()
    return list(filter(None, map(unquoted, [*found, pattern[start:]])))


def _expand_braces(pattern: str) -> list[str]:
    try:
        return bracex.expand(re.sub(r",\s+", ",", pattern), True, _MOST_EXPANSIONS)
    except (bracex.ExpansionLimitException, RecursionError):
        return [pattern]
