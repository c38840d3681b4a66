"""Ranking signals computed for every file from the index, without reading any file."""

from collections.abc import Collection, Container, Mapping, Sequence
from math import log1p

from bot.codemap import history, kinds
from bot.codemap.bm25 import Postings, best
from bot.codemap.clues import Clues
from bot.codemap.index import Index
from bot.codemap.mentions import mentions
from bot.codemap.terms import declaring, naming
from bot.codemap.words import words

Scores = dict[str, float]
"""A score for each path, from 0 to about 1."""
Signals = dict[str, Scores]


class FileSignals:
    """The index-based signals for one issue and one tree. The constructor blocks."""

    def __init__(self, index: Index, clues: Clues, commits: Sequence[history.PastCommit]) -> None:
        self.index, self.clues, self.commits = index, clues, commits
        self.tests = {path for path in index.paths if kinds.is_test(path, index.paths)}
        self.files = {path for path in index.paths if path not in self.tests}
        self.code = {path for path in self.files if not kinds.is_non_source(path)} or self.files
        names = [*clues.names, *clues.title_names]
        self._counts = index.counts(
            [*clues.words, *map(naming, clues.words), *map(declaring, names)]
        )
        self.contents = self._postings(self.files)
        self.test_words = relative(self._postings(self.tests).scores(clues.words), self.tests)
        self.declarers = {n: self.code.intersection(self._counts[declaring(n)]) for n in names}
        self.mentions = mentions(clues, index.paths, self.code)

    def signals(self) -> Signals:
        clues, commits = self.clues, self.commits
        best_tests = {path: score**4 for path, score in best(self.test_words, 5)}
        unscaled = {
            "words": self.contents.scores(clues.words, k1=5),
            "title": self.contents.scores(clues.title),
            "path": self.index.in_paths.scores(clues.words, b=0.3),
            "names": self._declared_words().scores(clues.words, b=0.5),
            "alike_commits": history.scores_by_message(commits, clues.words),
            "changed_with_tests": history.co_change_scores(commits, best_tests),
        }
        scaled = {name: relative(scores, self.code) for name, scores in unscaled.items()}
        return scaled | self.mentions | self.declarations({})

    def declarations(self, parsed: Mapping[str, set[str]]) -> Signals:
        """Score files by the issue's names that they declare. `parsed` adds more declarers."""
        return {
            "declares": self._declares(self.clues.names, parsed),
            "declares_title": self._declares(self.clues.title_names, parsed),
        }

    def _declares(self, names: Mapping[str, float], parsed: Mapping[str, set[str]]) -> Scores:
        squares: Scores = {}
        for name, weight in names.items():
            declarers = self.declarers[name] | parsed.get(name, set())
            whole = words(name)[-1:]
            if declarers and whole:
                worth = weight * self.contents.rarity(whole[0]) / len(declarers) ** 0.7
                squares |= {path: squares.get(path, 0) + worth**2 for path in declarers}
        return {path: log1p(total**0.5) / 2 for path, total in squares.items()}

    def _postings(self, among: Collection[str]) -> Postings[str]:
        counts = {word: _only(self._counts[word], among) for word in self.clues.words}
        return Postings(counts, {path: self.index.terms[path].length for path in among})

    def _declared_words(self) -> Postings[str]:
        counts = {word: _only(self._counts[naming(word)], self.code) for word in self.clues.words}
        return Postings(counts, {path: self.index.terms[path].declarations for path in self.code})


def relative(scores: Mapping[str, float], among: Container[str]) -> Scores:
    """Scale scores to fractions of the best score `among` those paths, capped at 1."""
    top = max((score for path, score in scores.items() if path in among), default=0)
    top = top or max(scores.values(), default=0) or 1
    return {path: min(score / top, 1) for path, score in scores.items()}


def _only(counts: Mapping[str, int], among: Container[str]) -> dict[str, int]:
    return {path: times for path, times in counts.items() if path in among}
