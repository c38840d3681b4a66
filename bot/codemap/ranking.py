"""Ranking the files that an issue most likely needs changed, and the nearest tests.

A score is a weighted sum of signals. `FileSignals` scores every file from the index, without
reading any. `_by_wording` and `_by_syntax` need a file's text, so score only the top candidates.
"""

import asyncio
from collections import Counter
from collections.abc import Collection, Container, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from math import exp, log1p

from bot.codemap import history, kinds
from bot.codemap.bm25 import Postings, best
from bot.codemap.clues import Clues, mentions
from bot.codemap.embeddings import Embedder, closeness
from bot.codemap.index import Index, declaring, naming
from bot.codemap.words import words
from bot.languages.base.grammar import FileIndex
from bot.languages.syntax import grammar_of, parse, resolve_import

CANDIDATES = 20
LEADERS = 5
NON_SOURCE_WEIGHT = 0.5
# From `bench/localization.py --tune`.
WEIGHTS = {
    "words": 0.9,
    "title": 0.7,
    "path": 1.0,
    "names": 0.7,
    "declares": 1.3,
    "declares_title": 0.4,
    "quoted": 0.9,
    "frame": 0.8,
    "innermost": 0.9,
    "module": 0.3,
    "alike_commits": 0.8,
    "changed_with_tests": 0.8,
    "passage": 1.0,
    "passage_title": 0.7,
    "phrases": 0.7,
    "imported": 0.2,
    "meaning": 0.9,
}
_TEST_WEIGHTS = {"words": 1.0, "quoted": 1.0, "frame": 0.5, "namesake": 1.0, "changed_with": 0.7}
_HEAD_BYTES = 6_000
_PARSED_BYTES = 300_000

Scores = dict[str, float]
"""A score for each path, from 0 to about 1."""
Signals = dict[str, Scores]


@dataclass(frozen=True)
class Ranking:
    """Paths and scores, best first. A file that nothing points to is left out."""

    files: list[tuple[str, float]]
    tests: list[tuple[str, float]]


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
        self.test_words = _relative(self._postings(self.tests).scores(clues.words), self.tests)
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
        scaled = {name: _relative(scores, self.code) for name, scores in unscaled.items()}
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


async def rank(
    index: Index,
    title: str,
    text: str,
    commits: Sequence[history.PastCommit],
    embedder: Embedder | None = None,
) -> Ranking:
    survey, signals = await gather(index, title, text, commits, embedder)

    def conclude() -> Ranking:
        files = _weighted_ranking(signals, WEIGHTS, survey.files, survey.code)
        return Ranking(files, _nearest_tests(survey, _probabilities(files)))

    return await asyncio.to_thread(conclude)


async def gather(
    index: Index,
    title: str,
    text: str,
    commits: Sequence[history.PastCommit],
    embedder: Embedder | None,
) -> tuple[FileSignals, Signals]:
    """Compute every ranking signal, reading only the top candidates' contents."""

    def look_at_all() -> tuple[FileSignals, Signals, list[tuple[str, float]]]:
        survey = FileSignals(index, Clues.of(title, text), commits)
        signals = survey.signals()
        return survey, signals, _weighted_ranking(signals, WEIGHTS, survey.files, survey.code)

    survey, signals, ranked = await asyncio.to_thread(look_at_all)
    # If keywords match too few files, embeddings may find some among the rest.
    candidates = dict.fromkeys([*dict(ranked), *sorted(survey.code if embedder else ())])
    contents = await index.read(list(candidates)[:CANDIDATES])
    syntax, wording = await asyncio.gather(  # the parser has a process of its own
        asyncio.to_thread(_by_syntax, survey, contents, _probabilities(ranked)),
        asyncio.to_thread(_by_wording, survey, contents),
    )
    signals |= syntax | wording
    if embedder:
        signals["meaning"] = await asyncio.to_thread(closeness, embedder, survey.clues, contents)
    return survey, signals


def _weighted_ranking(
    signals: Signals, weights: Mapping[str, float], paths: Collection[str], code: Collection[str]
) -> list[tuple[str, float]]:
    totals = dict.fromkeys(paths, 0.0)
    for name, scores in signals.items():
        for path in scores.keys() & totals.keys():
            # A quoted path is a deliberate mention, so it counts in full even for a document.
            in_full = path in code or name == "quoted"
            totals[path] += weights[name] * scores[path] * (1 if in_full else NON_SOURCE_WEIGHT)
    return best({path: total for path, total in totals.items() if total})


def _probabilities(ranked: list[tuple[str, float]]) -> Scores:
    """Convert the top scores to rough probabilities, for which the weights were fitted."""
    odds = {path: exp(score - ranked[0][1]) for path, score in ranked[:LEADERS]}
    return {path: each / sum(odds.values()) for path, each in odds.items()}


def _nearest_tests(survey: FileSignals, leaders: Scores) -> list[tuple[str, float]]:
    subjects = {kinds.subject(p): leaders[p] for p in reversed(leaders) if p in survey.code}
    signals = {
        "words": survey.test_words,
        "quoted": survey.mentions["quoted"],
        "frame": survey.mentions["frame"],
        "namesake": {path: subjects.get(kinds.subject(path), 0) for path in survey.tests},
        "changed_with": _relative(history.co_change_scores(survey.commits, leaders), survey.tests),
    }
    code = set(filter(kinds.is_code, survey.tests))
    return _weighted_ranking(signals, _TEST_WEIGHTS, survey.tests, code)


def _relative(scores: Mapping[str, float], among: Container[str]) -> Scores:
    """Scale scores to fractions of the best score `among` those paths, capped at 1."""
    top = max((score for path, score in scores.items() if path in among), default=0)
    top = top or max(scores.values(), default=0) or 1
    return {path: min(score / top, 1) for path, score in scores.items()}


def _only(counts: Mapping[str, int], among: Container[str]) -> dict[str, int]:
    return {path: times for path, times in counts.items() if path in among}


def _by_wording(survey: FileSignals, contents: Mapping[str, bytes]) -> Signals:
    clues, rarity = survey.clues, survey.contents.rarity
    texts = {path: words(data.decode(errors="replace")) for path, data in contents.items()}

    def passages(query: Mapping[str, float], size: int) -> Scores:
        worth = {word: weight * rarity(word) for word, weight in query.items()}
        scores = {
            path: max(_passages(text, worth, size), default=0) for path, text in texts.items()
        }
        return _relative(scores, survey.code)

    return {
        "passage": passages(clues.words, 80),
        "passage_title": passages(clues.title, 150),
        "phrases": _phrases(clues, texts),
    }


def _by_syntax(survey: FileSignals, contents: Mapping[str, bytes], leaders: Scores) -> Signals:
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
    files = FileIndex(survey.index.paths)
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
