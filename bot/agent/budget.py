"""A run's limits, and its spending so far, computed from its journal."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from itertools import pairwise
from typing import Self

from bot.agent.models.base import CACHE_REFRESH
from bot.config import Budget
from bot.domain import Reason
from bot.domain.events import AssistantTurn, Ended, Event, UserTurn, seconds_between

LOW = 0.8
LIMITS = ("budget_usd", "budget_minutes", "budget_turns", "budget_daily")


@dataclass(frozen=True)
class Spend:
    usd: float
    minutes: float
    turns: int

    @classmethod
    def of(cls, events: Sequence[Event]) -> Self:
        replies = [event for event in events if isinstance(event, AssistantTurn)]
        # The time after a failed request is spent waiting for the model to come back.
        seconds = sum(seconds_between(a, b) for a, b in pairwise(events) if not has_failed(a))
        if events and not (isinstance(events[-1], Ended) or has_failed(events[-1])):
            seconds += (datetime.now(UTC) - events[-1].at).total_seconds()
        usd = sum(reply.cost_usd for reply in replies)
        return cls(usd, seconds / 60, sum(map(is_turn, replies)))


def has_failed(event: Event) -> bool:
    """Return whether this records a request for which the model was unavailable."""
    return isinstance(event, AssistantTurn) and event.stop_reason is None


def is_turn(event: UserTurn | AssistantTurn) -> bool:
    """Return whether the event is a turn. A failed request or a cache refresh is not."""
    return isinstance(event, UserTurn) or event.stop_reason not in (None, CACHE_REFRESH)


def since_last_end(events: Sequence[Event]) -> Sequence[Event]:
    """Return the events after the last `Ended`. A run that a person resumes gets fresh limits."""
    ends = [index for index, event in enumerate(events) if isinstance(event, Ended)]
    return events[ends[-1] + 1 :] if ends else events


@dataclass(frozen=True)
class RunLimits:
    usd: float = 5.0
    minutes: float = 45.0
    turns: int = 100
    context: int = 150_000
    """The most tokens that one conversation may hold."""
    resumable: bool = False
    """Whether the run is resumed after a model outage. If not, an outage is a ModelError."""

    def lowered_by(self, budget: Budget) -> "RunLimits":
        return replace(
            self,
            usd=min(self.usd, budget.usd or self.usd),
            minutes=min(self.minutes, budget.minutes or self.minutes),
            turns=min(self.turns, budget.turns or self.turns),
        )

    def reached(self, spend: Spend) -> Reason | None:
        if spend.usd >= self.usd:
            return self.out_of_money()
        if spend.minutes >= self.minutes:
            return self.out_of_time()
        if spend.turns >= self.turns:
            return Reason(code="budget_turns", detail=f"The limit is {self.turns} turns.")
        return None

    def seconds_left(self, events: Sequence[Event]) -> float:
        return (self.minutes - Spend.of(since_last_end(events)).minutes) * 60

    def out_of_money(self) -> Reason:
        return Reason(code="budget_usd", detail=f"The limit is ${self.usd:.2f}.")

    def out_of_time(self) -> Reason:
        return Reason(code="budget_minutes", detail=f"The limit is {self.minutes:g} minutes.")

    def running_low(self, spend: Spend) -> str | None:
        """Return the name of a budget that is nearly used up, or None."""
        shares = {
            "money": spend.usd / self.usd,
            "time": spend.minutes / self.minutes,
            "budget of turns": spend.turns / self.turns,
        }
        return next((name for name, share in shares.items() if share >= LOW), None)
