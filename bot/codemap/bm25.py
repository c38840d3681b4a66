"""BM25 over counts that already exist.

A library would build its own index of every word of every file, anew for each changed tree.
"""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from math import log
from typing import Generic, TypeVar

Doc = TypeVar("Doc", bound=Hashable)


def idf(holders: int, total: int) -> float:
    """Return the inverse document frequency of a word found in `holders` of `total` documents."""
    return log(1 + (total - holders + 0.5) / (holders + 0.5))


@dataclass(frozen=True)
class Postings(Generic[Doc]):
    counts: Mapping[str, Mapping[Doc, int]]
    """How often each searchable word occurs in each document."""
    lengths: Mapping[Doc, int]

    def rarity(self, word: str) -> float:
        return idf(len(self.counts.get(word, ())), len(self.lengths))

    def scores(
        self, query: Mapping[str, float], *, k1: float = 1.5, b: float = 0.75
    ) -> dict[Doc, float]:
        """Return BM25 scores for a weighted query. `k1` scales repeats, and `b` length."""
        mean = sum(self.lengths.values()) / max(len(self.lengths), 1) or 1
        damping = {doc: k1 * (1 - b + b * length / mean) for doc, length in self.lengths.items()}
        scores: dict[Doc, float] = {}
        for word, weight in query.items():
            worth = weight * self.rarity(word)
            for doc, times in self.counts.get(word, {}).items():
                scores[doc] = scores.get(doc, 0) + worth * times / (times + damping[doc])
        return scores


def best(scores: Mapping[str, float], top: int | None = None) -> list[tuple[str, float]]:
    return sorted(scores.items(), key=lambda item: (-item[1], item[0]))[:top]
