"""Ranking signals that need a file's text, and so are computed only for the top candidates."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from math import log1p

from bot.codemap.clues import Clues
from bot.codemap.index_signals import FileSignals, Scores, Signals, relative
from bot.codemap.words import words
from bot.languages.syntax import grammar_of, parse, resolve_import

_HEAD_BYTES = 6_000
_PARSED_BYTES = 300_000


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
