"""The passages of a repository that best match some words."""

import asyncio
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from heapq import nlargest

from bot.codemap import kinds
from bot.codemap.bm25 import idf
from bot.codemap.index import Index
from bot.codemap.lookup.sourcefile import SourceFile, full_name, span
from bot.codemap.words import identifiers, words

FILES_READ = 24
MOST_SNIPPETS = 8
PER_FILE = 3
BEFORE, AFTER = 2, 5
_LINES_WEIGHED = 150


@dataclass(frozen=True)
class _Query:
    phrase: str
    names: frozenset[str]
    worth: Mapping[str, float]


@dataclass(frozen=True)
class _Snippet:
    score: float
    file: SourceFile
    line: int


async def snippets(index: Index, query: str) -> str:
    """Return the best-matching passages as text, or "" if no file has any of the words."""
    weights, asked = await asyncio.to_thread(_candidates, index, query)
    contents = await index.read(list(weights)[:FILES_READ])
    return await asyncio.to_thread(_describe, contents, weights, asked)


def _candidates(index: Index, query: str) -> tuple[dict[str, float], _Query]:
    """Return a weight for each matching file, best first, and the parsed query."""
    holders = index.counts(words(query))
    worth = {word: idf(len(each), len(index.paths)) for word, each in holders.items() if each}
    found = index.search(query, 20 * FILES_READ)
    weights = {}
    for path, score in found:
        if kinds.is_test(path, index.paths):
            standing = 1 if "test" in holders else 0.6
        else:
            standing = 0.55 if kinds.is_non_source(path) else 1
        # BM25 penalises a long file, even if it is the only one that has every word.
        held = sum(value for word, value in worth.items() if path in holders[word])
        weights[path] = standing * (1 + score / found[0][1] + held / (sum(worth.values()) or 1))
    asked = _Query(" ".join(query.lower().split()), frozenset(identifiers(query)), worth)
    return dict(sorted(weights.items(), key=lambda item: -item[1])), asked


def _describe(contents: Mapping[str, bytes], weights: Mapping[str, float], query: _Query) -> str:
    found = [
        each
        for path, data in contents.items()
        for each in _best_in(SourceFile(path, data), query, weights[path])
    ]
    found.sort(key=lambda each: -each.score)
    shown = [each for each in found[:MOST_SNIPPETS] if each.score >= found[0].score / 3]
    parts = list(map(_show, shown))
    paths = {each.file.path for each in shown}
    if others := [path for path in weights if path not in paths]:
        parts.append(f"Files that match less well: {', '.join(others[:8])}")
    return "\n\n".join(parts)


def _best_in(file: SourceFile, query: _Query, weight: float) -> Iterator[_Snippet]:
    held = {n: query.worth.keys() & words(line[:1000]) for n, line in enumerate(file.lines, 1)}
    whole = sum(query.worth.values())

    def own(line: int) -> float:
        text = file.lines[line - 1]
        is_quoted = query.phrase in text.lower()
        return math.fsum(map(query.worth.__getitem__, held[line])) + whole * is_quoted

    defined = {d.line: d for d in file.parsed.definitions} if any(held.values()) else {}

    def score(line: int) -> float:
        near = set().union(*(held[n] for n in _window(file, line)))
        total = own(line) / 2 + math.fsum(map(query.worth.__getitem__, near))
        if definition := defined.get(line):
            parts = query.worth.keys() & words(definition.name)
            share = 1 if definition.name in query.names else 0.4
            total += share * math.fsum(map(query.worth.__getitem__, parts))
        is_outside = file.parsed.imports and line not in file.owners
        return total / 2 if is_outside and file.seems_to_import(line) else total

    matching = [line for line, each in held.items() if each]
    weighed = {*nlargest(_LINES_WEIGHED, matching, key=own), *defined.keys() & matching}
    taken: list[int] = []
    for line in sorted(weighed, key=lambda line: (-score(line), line)):
        if all(abs(line - other) > BEFORE + AFTER for other in taken):
            yield _Snippet(weight * score(line) * 0.9 ** len(taken), file, line)
            taken.append(line)
        if len(taken) == PER_FILE:
            return


def _window(file: SourceFile, line: int) -> range:
    return range(max(line - BEFORE, 1), min(line + AFTER, len(file.lines)) + 1)


def _show(snippet: _Snippet) -> str:
    file = snippet.file
    around = file.owners.get(snippet.line)
    place = f", in {full_name(around)} ({span(around)})" if around else ""
    rows = [f"{line}\t{file.show(line)}" for line in _window(file, snippet.line)]
    return "\n".join([file.path + place, *rows])
