"""A run's time and cost by stage."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from bot.domain.events import Event, Stage, StageBegan, seconds_between
from bot.domain.run_view import RunView


@dataclass(frozen=True)
class Span:
    """One continuous period in a stage. A run may return to a stage many times."""

    stage: Stage
    events: range
    """The journal indexes of the span's events."""
    seconds: float
    cost_usd: float


def spans_of(events: Sequence[Event]) -> list[Span]:
    starts: list[tuple[int, Stage]] = [(0, "prepare")]
    for place, event in enumerate(events):
        if isinstance(event, StageBegan) and event.stage != starts[-1][1]:
            starts.append((place, event.stage))
    stops = [*(place for place, _ in starts[1:]), len(events)]
    return [
        Span(
            stage,
            range(start, stop),
            sum(seconds_between(a, b) for a, b in pairwise(events[start : stop + 1])),
            RunView(events[start:stop]).cost_usd,
        )
        for (start, stage), stop in zip(starts, stops, strict=True)
        if stop > start
    ]
