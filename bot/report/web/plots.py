"""Outcomes, merge rate and spend over time, as the geometry of three bar charts."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from typing import NamedTuple

from bot.report.figures import count, money
from bot.store.run_list import STATES, Total

_MOST_BARS = 31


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


Periods = Mapping[date, Sequence[Total]]


def plots(totals: Sequence[Total], first: date, last: date) -> list[Plot]:
    days = (last - first).days + 1
    width = -(-days // _MOST_BARS)
    width = width if width == 1 else 7 * -(-width // 7)
    periods: dict[date, list[Total]] = {first + timedelta(d): [] for d in range(0, days, width)}
    for total in totals:
        offset = min(max((total.day - first).days, 0), days - 1)
        periods[first + timedelta(offset // width * width)].append(total)
    return [_outcomes(totals, periods), _merges(totals, periods), _spend(totals, periods)]


def _outcomes(totals: Sequence[Total], periods: Periods) -> Plot:
    seen = _by_state(totals)
    states = [state for state in STATES if seen[state]]
    most = max(map(_runs, periods.values()))
    bars = []
    for start, some in periods.items():
        counts = _by_state(some)
        parts = {state: counts[state] for state in states if counts[state]}
        reading = ", ".join(f"{n:,} {state.replace('_', ' ')}" for state, n in parts.items())
        bars.append(Bar(start, reading, _stacked(parts, most)))
    caption = f"{seen['proved']:,} proved"
    return Plot("Outcomes", count(_runs(totals), "run"), caption, f"{most:,}", bars, states)


def _merges(totals: Sequence[Total], periods: Periods) -> Plot:
    """Plot the merge rate of merged and closed pull requests, by when their runs started."""
    bars = []
    for start, some in periods.items():
        merged, decided = _merge_counts(some)
        parts = {"merged": merged, "rest": decided - merged}
        reading = f"{merged:,} of {decided:,} merged" if decided else ""
        bars.append(Bar(start, reading, _stacked(parts, decided)))
    merged, decided = _merge_counts(totals)
    still_open = _runs(total for total in totals if total.pull == "open")
    headline, caption = "\N{EN DASH}", "none merged or closed yet"
    if decided:
        headline, caption = f"{merged / decided:.0%}", f"{merged:,} of {decided:,}"
    caption += f"; {still_open:,} still open" if still_open else ""
    return Plot("Merge rate", headline, caption, "100%", bars)


def _spend(totals: Sequence[Total], periods: Periods) -> Plot:
    sums = {start: sum(total.cost_usd for total in some) for start, some in periods.items()}
    most, spent = max(sums.values()), sum(sums.values())
    bars = [
        Bar(start, money(usd) if usd else "", _stacked({"spend": usd}, most))
        for start, usd in sums.items()
    ]
    caption = f"{money(spent / _runs(totals))} a run" if totals else ""
    return Plot("Spend", money(spent), caption, money(most), bars)


def _merge_counts(totals: Sequence[Total]) -> tuple[int, int]:
    merged = _runs(total for total in totals if total.pull == "merged")
    return merged, merged + _runs(total for total in totals if total.pull == "closed")


def _runs(totals: Iterable[Total]) -> int:
    return sum(total.runs for total in totals)


def _by_state(totals: Sequence[Total]) -> Counter[str]:
    counts: Counter[str] = Counter()
    for total in totals:
        counts[total.state] += total.runs
    return counts


def _stacked(parts: Mapping[str, float], ceiling: float) -> list[Piece]:
    pieces, top = [], 100.0
    for name, value in parts.items():
        if value:
            top -= (height := 100 * value / ceiling)
            pieces.append(Piece(name, round(top, 2), round(height, 2)))
    return pieces
