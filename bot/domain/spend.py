"""What a run has used of its money, time and turns."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime

from bot.domain.events import AssistantTurn, Ended, Event, seconds_between


@dataclass(frozen=True)
class Spend:
    usd: float
    minutes: float
    turns: int


class Meter:
    """A running total of events, so that a turn need not read the whole journal again."""

    def __init__(self, events: Iterable[Event] = ()) -> None:
        self._usd = self._seconds = 0.0
        self._turns = 0
        self._last: Event | None = None
        for event in events:
            self.add(event)

    def add(self, event: Event) -> None:
        if self._last:
            self._seconds += seconds_between(self._last, event)
        self._last = event
        if isinstance(event, AssistantTurn):
            self._usd += event.cost_usd
            self._turns += event.is_turn
            if event.stop_reason is None:  # the wait for the model to come back does not count
                self._last = None

    @property
    def spend(self) -> Spend:
        """The total, up to now if the run has not ended."""
        seconds = self._seconds
        if self._last and not isinstance(self._last, Ended):
            seconds += (datetime.now(UTC) - self._last.at).total_seconds()
        return Spend(self._usd, seconds / 60, self._turns)
