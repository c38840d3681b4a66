"""From an issue's text to the files that are likeliest to need a change, and the nearest tests."""

import asyncio
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from math import exp

from bot.codemap import history, kinds
from bot.codemap.bm25 import best
from bot.codemap.clues import Clues
from bot.codemap.gist import closeness
from bot.codemap.index import Index
from bot.codemap.meaning import Meaning
from bot.codemap.reading import read
from bot.codemap.survey import Scores, Signals, Survey, relative

CANDIDATES = 20
LEADERS = 5
ASIDE = 0.5
# From `bench/localization.py --tune`.
WEIGHTS = {
    "words": 0.7,
    "title": 0.8,
    "path": 1.1,
    "names": 0.8,
    "declares": 1.2,
    "declares_title": 0.4,
    "quoted": 0.9,
    "frame": 0.8,
    "innermost": 0.9,
    "module": 0.3,
    "alike_commits": 0.8,
    "changed_with_tests": 0.8,
    "churn": 0.2,
    "passage": 0.8,
    "passage_title": 0.8,
    "phrases": 0.8,
    "imported": 0.4,
    "meaning": 1.0,
}
_TEST_WEIGHTS = {"words": 1.0, "quoted": 1.0, "frame": 0.5, "namesake": 1.0, "changed_with": 0.7}


@dataclass(frozen=True)
class Ranking:
    """Paths and scores, best first. A file that nothing points to is left out."""

    files: list[tuple[str, float]]
    tests: list[tuple[str, float]]


async def rank(
    index: Index, title: str, text: str, *, commit: str | None, meaning: Meaning | None = None
) -> Ranking:
    """History is read from `commit` backwards, if there is one."""
    survey, signals = await gather(index, title, text, commit, meaning)

    def conclude() -> Ranking:
        files = _weighed(signals, WEIGHTS, _pointed_to(survey, signals), survey.code)
        return Ranking(files, _nearest_tests(survey, _shares(files)))

    return await asyncio.to_thread(conclude)


async def gather(
    index: Index, title: str, text: str, commit: str | None, meaning: Meaning | None
) -> tuple[Survey, Signals]:
    commits = await history.recent(index, commit) if commit else []

    def look_at_all() -> tuple[Survey, Signals, list[tuple[str, float]]]:
        survey = Survey(index, Clues.of(title, text), commits)
        signals = survey.signals()
        return survey, signals, _weighed(signals, WEIGHTS, survey.files, survey.code)

    survey, signals, ranked = await asyncio.to_thread(look_at_all)
    contents = await index.read(path for path, _ in ranked[:CANDIDATES])
    leaders = _shares([each for each in ranked if each[1] > WEIGHTS["churn"]])
    signals |= await asyncio.to_thread(read, survey, contents, leaders)
    if meaning:
        signals["meaning"] = await asyncio.to_thread(closeness, meaning, survey.clues, contents)
    return survey, signals


def _weighed(
    signals: Signals, weights: Mapping[str, float], paths: Collection[str], code: Collection[str]
) -> list[tuple[str, float]]:
    totals = dict.fromkeys(paths, 0.0)
    for name, scores in signals.items():
        for path in scores.keys() & totals.keys():
            # That an issue spells out a document's path is no accident of shared language.
            in_full = path in code or name == "quoted"
            totals[path] += weights[name] * scores[path] * (1 if in_full else ASIDE)
    return best(totals)


def _pointed_to(survey: Survey, signals: Signals) -> set[str]:
    telling = (scores for name, scores in signals.items() if name != "churn")
    return {path for scores in telling for path, score in scores.items() if score} & survey.files


def _shares(ranked: list[tuple[str, float]]) -> Scores:
    """The weights were fitted so that this is roughly each leader's chance of being the one."""
    odds = {path: exp(score - ranked[0][1]) for path, score in ranked[:LEADERS]}
    return {path: each / sum(odds.values()) for path, each in odds.items()}


def _nearest_tests(survey: Survey, leaders: Scores) -> list[tuple[str, float]]:
    subjects = {kinds.subject(path): share for path, share in reversed(leaders.items())}
    signals = {
        "words": survey.test_words,
        "quoted": survey.mentions["quoted"],
        "frame": survey.mentions["frame"],
        "namesake": {path: subjects.get(kinds.subject(path), 0) for path in survey.tests},
        "changed_with": relative(history.together(survey.commits, leaders), survey.tests),
    }
    code = set(filter(kinds.is_code, survey.tests))
    return [each for each in _weighed(signals, _TEST_WEIGHTS, survey.tests, code) if each[1]]
