"""What a run may spend, and what it has spent, which is read from its journal."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import pairwise
from typing import Self

from bot.config import Budget
from bot.domain import Reason
from bot.events import Ended, Event, Replied, seconds_between

LOW = 0.8
LIMITS = ("budget_usd", "budget_minutes", "budget_turns", "budget_daily")


@dataclass(frozen=True)
class Spend:
    usd: float
    minutes: float
    turns: int

    @classmethod
    def of(cls, events: Sequence[Event]) -> Self:
        replies = [event for event in events if isinstance(event, Replied)]
        seconds = sum(seconds_between(a, b) for a, b in pairwise(events))
        if events and not isinstance(events[-1], Ended):
            seconds += (datetime.now(UTC) - events[-1].at).total_seconds()
        return cls(sum(reply.cost_usd for reply in replies), seconds / 60, len(replies))


def since_last_end(events: Sequence[Event]) -> Sequence[Event]:
    """A run goes on past an end only when a person asks it to, and then its limits start anew."""
    ends = [index for index, event in enumerate(events) if isinstance(event, Ended)]
    return events[ends[-1] + 1 :] if ends else events


@dataclass(frozen=True)
class Limits:
    usd: float = 5.0
    minutes: float = 45.0
    turns: int = 100
    context: int = 150_000
    """Tokens in one conversation."""

    def lowered_by(self, budget: Budget) -> "Limits":
        return Limits(
            min(self.usd, budget.usd or self.usd),
            min(self.minutes, budget.minutes or self.minutes),
            min(self.turns, budget.turns or self.turns),
            self.context,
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
        shares = {
            "money": spend.usd / self.usd,
            "time": spend.minutes / self.minutes,
            "allowance of replies": spend.turns / self.turns,
        }
        return next((name for name, share in shares.items() if share >= LOW), None)
