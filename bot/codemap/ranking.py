"""Ranking the files that an issue most likely needs changed, and the nearest tests."""

import asyncio
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from math import exp

from bot.codemap import history, kinds
from bot.codemap.bm25 import best
from bot.codemap.clues import Clues
from bot.codemap.embeddings import Embedder, closeness
from bot.codemap.index import Index
from bot.codemap.signals import FileSignals, Scores, Signals, by_syntax, by_wording, relative

CANDIDATES = 20
LEADERS = 5
ASIDE = 0.5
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


@dataclass(frozen=True)
class Ranking:
    """Paths and scores, best first. A file that nothing points to is left out."""

    files: list[tuple[str, float]]
    tests: list[tuple[str, float]]


async def rank(
    index: Index,
    title: str,
    text: str,
    commits: Sequence[history.PastCommit],
    meaning: Embedder | None = None,
) -> Ranking:
    survey, signals = await gather(index, title, text, commits, meaning)

    def conclude() -> Ranking:
        files = _weighted_ranking(signals, WEIGHTS, survey.files, survey.code)
        return Ranking(files, _nearest_tests(survey, _probabilities(files)))

    return await asyncio.to_thread(conclude)


async def gather(
    index: Index,
    title: str,
    text: str,
    commits: Sequence[history.PastCommit],
    meaning: Embedder | None,
) -> tuple[FileSignals, Signals]:
    """Compute every ranking signal, reading only the top candidates' contents."""

    def look_at_all() -> tuple[FileSignals, Signals, list[tuple[str, float]]]:
        survey = FileSignals(index, Clues.of(title, text), commits)
        signals = survey.signals()
        return survey, signals, _weighted_ranking(signals, WEIGHTS, survey.files, survey.code)

    survey, signals, ranked = await asyncio.to_thread(look_at_all)
    # If keywords match too few files, embeddings may find some among the rest.
    candidates = dict.fromkeys([*dict(ranked), *sorted(survey.code if meaning else ())])
    contents = await index.read(list(candidates)[:CANDIDATES])
    syntax, wording = await asyncio.gather(  # the parser has a process of its own
        asyncio.to_thread(by_syntax, survey, contents, _probabilities(ranked)),
        asyncio.to_thread(by_wording, survey, contents),
    )
    signals |= syntax | wording
    if meaning:
        signals["meaning"] = await asyncio.to_thread(closeness, meaning, survey.clues, contents)
    return survey, signals


def _weighted_ranking(
    signals: Signals, weights: Mapping[str, float], paths: Collection[str], code: Collection[str]
) -> list[tuple[str, float]]:
    totals = dict.fromkeys(paths, 0.0)
    for name, scores in signals.items():
        for path in scores.keys() & totals.keys():
            # A quoted path is a deliberate mention, so it counts in full even for a document.
            in_full = path in code or name == "quoted"
            totals[path] += weights[name] * scores[path] * (1 if in_full else ASIDE)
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
        "changed_with": relative(history.co_change_scores(survey.commits, leaders), survey.tests),
    }
    code = set(filter(kinds.is_code, survey.tests))
    return _weighted_ranking(signals, _TEST_WEIGHTS, survey.tests, code)
