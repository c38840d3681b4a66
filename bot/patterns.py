"""Expanding a user's pattern into its alternatives: list items and braces."""

import re

import bracex

CURLY_QUOTES = "“”„«»\u2018\u2019"
_MOST_EXPANSIONS = 1_000


def alternatives(pattern: str, separator: str) -> set[str]:
    """Return the pattern as typed, and each of its `items` with the braces expanded."""
    expanded = (each for item in items(pattern, separator) for each in _expand_braces(item))
    return {pattern, *filter(None, expanded)}


def items(pattern: str, separator: str) -> list[str]:
    """Split a list that was typed as one value, at a regular expression outside braces."""
    found, depth, start = [], 0, 0
    for sign in re.finditer(rf"[{{}}]|{separator}", pattern):
        depth = max(depth + (sign[0] == "{") - (sign[0] == "}"), 0)
        if not depth and sign[0] != "}":
            found.append(pattern[start : sign.start()])
            start = sign.end()
    return list(filter(None, map(unquoted, [*found, pattern[start:]])))


def unquoted(text: str) -> str:
    """Return the text without outer spaces, or curly quotes around it."""
    text = text.strip()
    is_quoted = len(text) > 2 and text[0] in CURLY_QUOTES and text[-1] in CURLY_QUOTES
    return text[1:-1].strip() if is_quoted else text


def _expand_braces(pattern: str) -> list[str]:
    try:
        return bracex.expand(re.sub(r",\s+", ",", pattern), True, _MOST_EXPANSIONS)
    except (bracex.ExpansionLimitException, RecursionError):
        return [pattern]
