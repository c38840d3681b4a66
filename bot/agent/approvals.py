"""Maintainer approval of the model's plan and commands."""

from bot.config import Approve
from bot.domain import Plan, Reason
from bot.patterns import matches_command
from bot.store import Journal


class Approvals:
    """A run's approval checks. Each method returns the approval still needed, or None."""

    def __init__(self, approve: Approve, journal: Journal) -> None:
        self._approve = approve
        self._journal = journal

    def plan(self, plan: Plan | None) -> Reason | None:
        if not self._approve.plan:
            return None
        return self._unless_given("approve_plan", "\n".join(plan.steps if plan else ()))

    def command(self, command: str) -> Reason | None:
        if not matches_command(command, self._approve.commands):
            return None
        return self._unless_given("approve_command", command)

    def _unless_given(self, code: str, subject: str) -> Reason | None:
        needed = Reason(code=code, detail=subject)
        return None if self._journal.view.is_approved(needed) else needed
