"""The ranking signals.

`FileSignals` scores every file from the index, without reading any. `by_wording` and `by_syntax`
need a file's text, and so score only the top candidates.
"""

from collections import Counter
from collections.abc import Collection, Container, Iterator, Mapping, Sequence
from itertools import pairwise
from math import log1p

from bot.codemap import history, kinds
from bot.codemap.bm25 import Postings, best
from bot.codemap.clues import Clues
from bot.codemap.index import Index
from bot.codemap.mentions import mentions
from bot.codemap.terms import declaring, naming
from bot.codemap.words import words
from bot.languages.syntax import grammar_of, parse, resolve_import

_HEAD_BYTES = 6_000
_PARSED_BYTES = 300_000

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


def by_wording(survey: FileSignals, contents: Mapping[str, bytes]) -> Signals:
    clues, rarity = survey.clues, survey.contents.rarity
    texts = {path: words(data.decode(errors="replace")) for path, data in contents.items()}

    def passages(query: Mapping[str, float], size: int) -> Scores:
        worth = {word: weight * rarity(word) for word, weight in query.items()}
        scores = {
            path: max(_passages(text, worth, size), default=0) for path, text in texts.items()
        }
        return relative(scores, survey.code)

    return {
        "passage": passages(clues.words, 80),
        "passage_title": passages(clues.title, 150),
        "phrases": _phrases(clues, texts),
    }


def by_syntax(survey: FileSignals, contents: Mapping[str, bytes], leaders: Scores) -> Signals:
    """Return the import and declaration signals, which need parsing.

    `contents` is best first, and `leaders` has the top files' shares of 1.
    """
    definers = _definers(survey.clues, contents)
    return {"imported": _imported(survey, contents, leaders), **survey.declarations(definers)}


def _passages(text: Sequence[str], worth: Mapping[str, float], size: int) -> Iterator[float]:
    """Yield a score for each window of words. Chance matches in a long file seldom cluster."""
    half = size // 2
    counted = worth.__contains__
    halves = [[*filter(counted, text[i : i + half])] for i in range(0, len(text), half)]
    for first, second in pairwise([*halves, []]):
        counts: dict[str, int] = {}
        for word in first + second:
            counts[word] = counts.get(word, 0) + 1
        yield sum([worth[word] * times / (times + 1.2) for word, times in counts.items()])


def _phrases(clues: Clues, texts: Mapping[str, Sequence[str]]) -> Scores:
    """Score files by word pairs shared with the issue, as from a quoted message or line of code."""
    said = set(pairwise(words(clues.text)))
    shared = {path: sorted(said.intersection(pairwise(text))) for path, text in texts.items()}
    holders = Counter(pair for pairs in shared.values() for pair in pairs)
    return {path: log1p(sum(1 / holders[p] for p in pairs)) / 3 for path, pairs in shared.items()}


def _imported(survey: FileSignals, contents: Mapping[str, bytes], leaders: Scores) -> Scores:
    """Score the files that the leaders import. The cause is often in code that they call."""
    files = survey.index.for_imports
    scores: Scores = {}
    for leader, share in leaders.items():
        specs = parse(leader, contents.get(leader, b"")[:_HEAD_BYTES]).imports
        found = {p for spec in specs for p in resolve_import(leader, spec, files)}
        scores |= {path: scores.get(path, 0) + share for path in found}
    return scores


def _definers(clues: Clues, contents: Mapping[str, bytes]) -> dict[str, set[str]]:
    definers: dict[str, set[str]] = {}
    allowance = _PARSED_BYTES
    for path, data in contents.items():
        # The index has spotted the other declarations, by their keywords.
        grammar = grammar_of(path)
        if grammar and grammar.has_bare_functions and len(data) <= allowance:
            allowance -= len(data)
            for definition in parse(path, data).definitions:
                if definition.name in clues.names and not definition.local:
                    definers.setdefault(definition.name, set()).add(path)
    return definers
