"""One file's words and their counts, packed so that they are searched without being unpacked."""

import re
from array import array
from bisect import bisect_left
from zlib import crc32

from bot.codemap.words import count_words

KIND = "terms-2"
# Parsing every file would take several times longer than all the rest of indexing.
_DECLARATION = re.compile(
    r"\n[ \t]*(?:(?:export|default|pub(?:\(\w+\))?|public|private|protected|static|final|abstract"
    r"|async|unsafe|typedef) )*"
    r"(?:c?p?def|class|function\*?|func(?: \([^)\n]*\))?|fn|struct|interface|enum|trait|type) (\w+)"
)


def term(word: str) -> int:
    """Hash a word to an integer. Collisions are rare and do little harm."""
    return crc32(word.encode())


def declaring(name: str) -> str:
    """Return the index word that marks a file as declaring exactly this name."""
    return f"={name}"


def naming(word: str) -> str:
    """Return the index word that counts uses of `word` in a file's declared names."""
    return f"~{word}"


def declared(text: str) -> list[str]:
    return _DECLARATION.findall(f"\n{text}")


def pack(text: str) -> bytes:
    counts = count_words(text)
    length = sum(counts.values())
    names = declared(text)
    counts |= {naming(word): times for word, times in count_words(" ".join(names)).items()}
    counts |= dict.fromkeys(map(declaring, names), 1)
    by_term = dict(zip(map(crc32, map(str.encode, counts)), counts.values(), strict=True))
    terms = sorted(by_term)
    return array("I", [length, len(names), *terms, *map(by_term.__getitem__, terms)]).tobytes()


class Terms:
    __slots__ = ("_counts", "_terms", "declarations", "length")

    def __init__(self, packed: bytes) -> None:
        numbers = memoryview(packed).cast("I")
        middle = len(numbers) // 2 + 1
        self.length: int = numbers[0]
        self.declarations: int = numbers[1]
        self._terms, self._counts = numbers[2:middle], numbers[middle:]

    def counts(self, wanted: set[int]) -> dict[int, int]:
        """Return the count of each wanted term that occurs in this file."""
        if 12 * len(wanted) > len(self._terms):
            held = self._terms.tolist()  # several times faster to walk than the view
            return {t: self._counts[bisect_left(held, t)] for t in wanted.intersection(held)}
        terms = self._terms
        places = ((t, bisect_left(terms, t)) for t in wanted)
        return {t: self._counts[i] for t, i in places if i < len(terms) and terms[i] == t}
