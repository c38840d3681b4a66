"""The daily budgets, which are checked before every call to the model."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from bot.agent.models.base import Model, ModelError, Reply
from bot.domain.events import Block
from bot.settings import Settings
from bot.store import Ledger


class DailyBudgetExceeded(ModelError):
    code = "budget_daily"


@dataclass(frozen=True)
class DailyBudget:
    ledger: Ledger
    settings: Settings
    repository_id: int

    async def require(self) -> None:
        """Raise DailyBudgetExceeded if today's budget, per repository or overall, is spent."""
        midnight = datetime.now(UTC).replace(hour=0, minute=0, second=0, microsecond=0)
        spent = await self.ledger.spent_since(midnight)
        for whose, usd, limit in (
            (
                "this repository",
                spent.get(self.repository_id, 0),
                self.settings.daily_usd_per_repository,
            ),
            ("all repositories", sum(spent.values()), self.settings.daily_usd),
        ):
            if usd >= limit:
                raise DailyBudgetExceeded(
                    f"It is ${limit:.2f} for {whose}, and resets at 00:00 UTC."
                )


class BudgetedModel:
    """A model wrapper that checks the daily budget before each call."""

    def __init__(self, model: Model, budget: DailyBudget) -> None:
        self.name = model.name
        self._model = model
        self._budget = budget
        self.retry = model.retry
        self.fallback: Model | None = model.fallback and BudgetedModel(model.fallback, budget)

    async def reply(
        self, system: str, tools: Sequence[Block], messages: Sequence[Block], *, max_tokens: int
    ) -> Reply:
        await self._budget.require()
        return await self._model.reply(system, tools, messages, max_tokens=max_tokens)

    def affordable_tokens(self, usd: float, prompt_tokens: int, *, warm: bool = True) -> int:
        return self._model.affordable_tokens(usd, prompt_tokens, warm=warm)
