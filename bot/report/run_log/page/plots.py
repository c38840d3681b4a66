"""Outcomes, merge rate and spend over time, as the geometry of three bar charts."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from typing import NamedTuple

from bot.report.figures import count, money
from bot.report.wording import HEADINGS

STATES = (*HEADINGS, "unfinished")
_MOST_BARS = 31


class Point(NamedTuple):
    """One run's data for the charts."""

    day: date
    state: str
    cost_usd: float
    pull: str | None
    """The state of the pull request that the run opened."""


class Piece(NamedTuple):
    name: str
    top: float
    height: float
    """The height as a percentage of the chart's, as `top` is."""


class Bar(NamedTuple):
    start: date
    reading: str
    pieces: list[Piece]


@dataclass(frozen=True)
class Plot:
    title: str
    headline: str
    caption: str
    ceiling: str
    bars: list[Bar]
    legend: Sequence[str] = ()


Periods = Mapping[date, Sequence[Point]]


def plots(points: Sequence[Point], first: date, last: date) -> list[Plot]:
    days = (last - first).days + 1
    width = -(-days // _MOST_BARS)
    width = width if width == 1 else 7 * -(-width // 7)
    periods: dict[date, list[Point]] = {first + timedelta(d): [] for d in range(0, days, width)}
    for point in points:
        offset = min(max((point.day - first).days, 0), days - 1)
        periods[first + timedelta(offset // width * width)].append(point)
    return [_outcomes(points, periods), _merges(points, periods), _spend(points, periods)]


def _outcomes(points: Sequence[Point], periods: Periods) -> Plot:
    seen = Counter(point.state for point in points)
    states = [state for state in STATES if seen[state]]
    most = max(map(len, periods.values()))
    bars = []
    for start, some in periods.items():
        counts = Counter(point.state for point in some)
        parts = {state: counts[state] for state in states if counts[state]}
        reading = ", ".join(f"{n:,} {state.replace('_', ' ')}" for state, n in parts.items())
        bars.append(Bar(start, reading, _stacked(parts, most)))
    caption = f"{seen['proved']:,} proved"
    return Plot("Outcomes", count(len(points), "run"), caption, f"{most:,}", bars, states)


def _merges(points: Sequence[Point], periods: Periods) -> Plot:
    """Plot the merge rate of merged and closed pull requests, by when their runs started."""
    bars = []
    for start, some in periods.items():
        merged, decided = _merge_counts(some)
        parts = {"merged": merged, "rest": decided - merged}
        reading = f"{merged:,} of {decided:,} merged" if decided else ""
        bars.append(Bar(start, reading, _stacked(parts, decided)))
    merged, decided = _merge_counts(points)
    still_open = sum(point.pull == "open" for point in points)
    caption = f"{merged:,} of {decided:,}; {still_open:,} still open"
    return Plot(
        "Merge rate", f"{merged / decided:.0%}" if decided else "None", caption, "100%", bars
    )


def _spend(points: Sequence[Point], periods: Periods) -> Plot:
    sums = {start: sum(point.cost_usd for point in some) for start, some in periods.items()}
    most, total = max(sums.values()), sum(sums.values())
    bars = [
        Bar(start, money(usd) if usd else "", _stacked({"spend": usd}, most))
        for start, usd in sums.items()
    ]
    caption = f"{money(total / len(points))} a run" if points else ""
    return Plot("Spend", money(total), caption, money(most), bars)


def _merge_counts(points: Sequence[Point]) -> tuple[int, int]:
    states = Counter(point.pull for point in points)
    return states["merged"], states["merged"] + states["closed"]


def _stacked(parts: Mapping[str, float], ceiling: float) -> list[Piece]:
    pieces, top = [], 100.0
    for name, value in parts.items():
        if value:
            top -= (height := 100 * value / ceiling)
            pieces.append(Piece(name, round(top, 2), round(height, 2)))
    return pieces
