"""The words of every hand-written file in a tree. Only blobs not seen before are read."""

import asyncio
import re
from array import array
from bisect import bisect_left
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Self
from zlib import crc32

from bot.codemap import kinds
from bot.codemap.bm25 import Postings, best
from bot.codemap.cache import ObjectCache
from bot.codemap.words import count_words, words
from bot.git import Mirror

PATH_WEIGHT = 3
_BATCH_BYTES = 8_000_000
_SKIPPED = b""
_KIND = "terms-2"
# Parsing every file would take several times longer than all the rest of indexing.
_DECLARATION = re.compile(
    r"\n[ \t]*(?:(?:export|default|pub(?:\(\w+\))?|public|private|protected|static|final|abstract"
    r"|async|unsafe|typedef) )*"
    r"(?:c?p?def|class|function\*?|func(?: \([^)\n]*\))?|fn|struct|interface|enum|trait|type) (\w+)"
)


class Index:
    def __init__(
        self,
        mirror: Mirror,
        blobs: Mapping[str, str],
        packed: Mapping[str, bytes],
        absent: Sequence[str] = (),
    ) -> None:
        self.mirror = mirror
        self.blobs = {path: sha for path, sha in blobs.items() if packed.get(sha)}
        self.paths: Collection[str] = self.blobs.keys()
        self.terms = {path: TermCounts(packed[sha]) for path, sha in self.blobs.items()}
        self.absent = absent
        """Files whose contents a partial clone lacks."""

    @classmethod
    async def of(cls, mirror: Mirror, rev: str) -> Self:
        """Build the index of a commit or a tree."""
        cache = ObjectCache.of(mirror)
        blobs = await _indexable_blobs(mirror, rev)
        packed = await asyncio.to_thread(cache.get, _KIND, list(blobs.values()))
        unseen = {path: sha for path, sha in blobs.items() if sha not in packed}
        sizes = await mirror.sizes(unseen.values())
        small = {
            s: sizes[s] for p, s in unseen.items() if 0 <= sizes.get(s, -1) <= kinds.largest(p)
        }
        for batch in _batches(small):
            packed |= await asyncio.to_thread(_pack, cache, await mirror.blobs(batch))
        absent = [path for path, sha in unseen.items() if sha not in sizes]
        return await asyncio.to_thread(cls, mirror, blobs, packed, absent)

    async def read(self, paths: Iterable[str]) -> dict[str, bytes]:
        """Return the contents of these files, skipping any that is not indexed."""
        wanted = {path: self.blobs[path] for path in paths if path in self.blobs}
        contents = await self.mirror.blobs(set(wanted.values()))
        return {path: contents[sha] for path, sha in wanted.items() if sha in contents}

    def containing(self, identifier: str) -> list[str]:
        """Return every file that has the identifier as a whole word, with false positives."""
        wanted = set(map(term, words(identifier)))
        return [p for p, terms in self.terms.items() if len(terms.counts(wanted)) == len(wanted)]

    def search(self, query: str, top: int) -> list[tuple[str, float]]:
        """Return the top files by BM25 on contents and paths, best first."""
        wanted = Counter(words(query))
        counts = self.counts(wanted)
        for word, holders in self.in_paths.counts.items():
            for path in holders if word in counts else ():
                counts[word][path] = counts[word].get(path, 0) + PATH_WEIGHT
        lengths = {path: terms.length for path, terms in self.terms.items()}
        return best(Postings(counts, lengths).scores(wanted), top)

    def counts(self, wanted: Iterable[str]) -> dict[str, dict[str, int]]:
        """Return how often each word occurs in each file."""
        numbers = {word: term(word) for word in wanted}
        found: dict[int, dict[str, int]] = {number: {} for number in numbers.values()}
        asked = set(found)
        for path, terms in self.terms.items():
            for number, times in terms.counts(asked).items():
                found[number][path] = times
        return {word: found[number] for word, number in numbers.items()}

    @cached_property
    def in_paths(self) -> Postings[str]:
        counts: dict[str, dict[str, int]] = {}
        lengths = {}
        for path in self.blobs:
            held = count_words(path.rpartition(".")[0] or path)
            lengths[path] = len(held)
            for word in held:
                counts.setdefault(word, {})[path] = 1
        return Postings(counts, lengths)


async def _indexable_blobs(mirror: Mirror, rev: str) -> dict[str, str]:
    files = {path: entry.sha for path, entry in (await mirror.files(rev)).items() if entry.is_file}
    attributes = await mirror.read(rev, ".gitattributes") if ".gitattributes" in files else None

    def kept() -> dict[str, str]:
        skipped = kinds.skipping(
            (attributes or b"")[: kinds.LARGEST_OTHER].decode(errors="replace")
        )
        return {path: sha for path, sha in files.items() if not skipped(path)}

    return await asyncio.to_thread(kept)


def _batches(sizes: Mapping[str, int]) -> Iterator[list[str]]:
    batch: list[str] = []
    total = 0
    for sha, size in sizes.items():
        batch.append(sha)
        if (total := total + size) >= _BATCH_BYTES:
            yield batch
            batch, total = [], 0
    if batch:
        yield batch


def _pack(cache: ObjectCache, contents: Mapping[str, bytes]) -> dict[str, bytes]:
    packed = {
        sha: pack(data.decode(errors="replace")) if kinds.is_handwritten(data) else _SKIPPED
        for sha, data in contents.items()
    }
    cache.put(_KIND, packed)
    return packed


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


class TermCounts:
    """One file's words and counts, packed so that they are searched without being unpacked."""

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
