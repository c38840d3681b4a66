"""A run's attempts, read from its journal: which one is current, and how the others ended."""

from collections.abc import Sequence
from dataclasses import dataclass

from bot.domain import Outcome
from bot.domain.events import AttemptBegan, Ended, Event, WorkSaved


@dataclass(frozen=True)
class Attempts:
    """The attempts in a run's events. bot/run/attempts.py decides on another, and on the best."""

    events: Sequence[Event]

    @property
    def count(self) -> int:
        """How many attempts have begun."""
        return next((e.number for e in reversed(self.events) if e.kind == "attempt"), 1)

    @property
    def current(self) -> int:
        """The number of the current attempt: the newest, unless the run ended with another."""
        return next(filter(None, map(_switches_to, reversed(self.events))), 1)

    @property
    def current_events(self) -> Sequence[Event]:
        """The events of the current attempt, after the work that it started with."""
        if self.count == 1:
            return self.events
        current = self.current
        kept: list[Event] = []
        number = 1
        for event in self.events:
            number = _switches_to(event) or number
            if number != current:
                continue
            if event.kind == "attempt":
                kept += filter(None, [event.reproduced, WorkSaved(at=event.at, patch=event.tests)])
            kept.append(event)
        return kept

    @property
    def first(self) -> Outcome | None:
        """What the run would have ended with, had it not begun a second attempt."""
        return next((e.previous for e in self.events if e.kind == "attempt"), None)

    @property
    def last(self) -> Outcome | None:
        """How the last attempt ended, if the run's newest outcome was chosen from several."""
        return next((e.last_attempt for e in reversed(self.events) if e.kind == "ended"), None)

    @property
    def others(self) -> list[Outcome]:
        """How each attempt but the current one last ended, in order."""
        ends = [e.previous if e.kind == "attempt" else e.last_attempt for e in self._switches]
        latest = {each.attempt: each for each in ends if each}
        return [latest[number] for number in sorted(latest.keys() - {self.current})]

    @property
    def set_aside(self) -> list[Outcome]:
        """The results of earlier attempts that may yet be chosen. One that lost stays lost."""
        waiting: list[Outcome] = []
        for event in self._switches:
            waiting = [*waiting, event.previous] if event.kind == "attempt" else []
        return waiting

    @property
    def _switches(self) -> list[AttemptBegan | Ended]:
        return [e for e in self.events if isinstance(e, AttemptBegan | Ended) and _switches_to(e)]


def _switches_to(event: Event) -> int | None:
    """Return the number of the attempt that this event makes the current one, if it does."""
    if event.kind == "attempt":
        return event.number
    return event.outcome.attempt if event.kind == "ended" and event.last_attempt else None
