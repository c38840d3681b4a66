"""A run's limits on cost, time and turns."""

from dataclasses import dataclass, replace

from bot.config import Budget
from bot.domain import Reason
from bot.domain.spend import Spend

LOW = 0.8
"""The share of a budget that has been spent when the model is warned."""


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

    def seconds_left(self, spend: Spend) -> float:
        return (self.minutes - spend.minutes) * 60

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
