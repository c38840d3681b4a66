"""Tokenising text for search: `parseHTTPHeaders` gives `parse`, `http` and `header`."""

import re
import threading
from collections import Counter
from collections.abc import Callable
from functools import lru_cache
from itertools import chain

LONGEST = 64
_IDENTIFIER = re.compile(r"\w+")
_PART = re.compile(r"[A-Z]{2,}s(?![a-z])|[A-Z]+(?![a-z])|[A-Z]?[^\WA-Z\d_]+")
_UNSPACED = re.compile(r"[\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]+")
_SEPARATORS = bytes(c if chr(c).isalnum() or chr(c) == "_" else 32 for c in range(256))
_STOP_WORD_TEXT = """
    a about after all also am an and any are as at be because been but by can could did do does
    for from had has have he here how i if in into is it its just like me my no not of on or our
    she should so some such than that the their them then there these they this to too us very was
    we were what when where which while who why will with would you your
"""
_STOP_WORDS = frozenset(_STOP_WORD_TEXT.split())


def words(text: str) -> list[str]:
    """Return the stem of each part of each identifier, plus any multi-part identifier whole."""
    return list(chain.from_iterable(map(_split, identifiers(text))))


def count_words(text: str) -> dict[str, int]:
    """Return `Counter(words(text))`, several times faster on code, which repeats itself."""
    counts: dict[str, int] = {}
    for identifier, times in Counter(identifiers(text)).items():
        for word in _split(identifier):
            counts[word] = counts.get(word, 0) + times
    return counts


def identifiers(text: str) -> list[str]:
    if text.isascii():
        return text.encode().translate(_SEPARATORS).decode().split()
    return _IDENTIFIER.findall(spaced(text))


def spaced(text: str) -> str:
    """Split Chinese, Japanese and Korean text, which has no spaces, into character pairs."""

    def pairs(run: re.Match[str]) -> str:
        return f" {' '.join(run[0][i : i + 2] for i in range(max(len(run[0]) - 1, 1)))} "

    return _UNSPACED.sub(pairs, text)


@lru_cache(maxsize=1 << 16)
def _split(identifier: str) -> tuple[str, ...]:
    if len(identifier) > LONGEST or identifier[0].isdigit():
        return ()
    parts = [part.lower() for part in _PART.findall(identifier)]
    stems = [_stem(part) for part in parts if len(part) > 1 and part not in _STOP_WORDS]
    whole = identifier.strip("_").lower()
    return (*stems, whole) if whole and parts != [whole] else tuple(stems)


@lru_cache(maxsize=1 << 15)
def _stem(word: str) -> str:
    return _stemmer(threading.get_ident())(word)


@lru_cache
def _stemmer(thread: int) -> Callable[[str], str]:
    """Return this thread's stemmer, since one cannot be shared between threads."""
    from Stemmer import Stemmer

    stem: Callable[[str], str] = Stemmer("english", 0).stemWord
    return stem
