"""Maintainer approval of the model's plan and commands."""

import re
from collections.abc import Sequence
from fnmatch import translate

from bot.config import Approve
from bot.domain import Plan, Reason
from bot.patterns import alternatives
from bot.store import Journal

_WILDCARD = re.compile(r"(\?|\[[^]\s]+\])")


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
        if not matches(command, self._approve.commands):
            return None
        return self._unless_given("approve_command", command)

    def _unless_given(self, code: str, subject: str) -> Reason | None:
        needed = Reason(code=code, detail=subject)
        return None if self._journal.view.is_approved(needed) else needed


def matches(command: str, patterns: Sequence[str]) -> bool:
    """Return whether any pattern occurs in the script, as whole words. `*` stands for anything."""
    script = " ".join(command.replace("\\\n", " ").split())

    def found(pattern: str) -> bool:
        pieces = " ".join(pattern.split()).strip("* ").split("*")
        start = r"(?<![\w-])" if re.match(r"\w", pattern) else ""
        end = r"(?![\w-])" if re.search(r"(\w|\w \*)$", pattern) else ""
        return bool(re.search(start + ".*?".join(map(_expression, pieces)) + end, script))

    # A comma with no space after it belongs to the command, as in `kubectl delete pods,jobs`.
    return any(found(each) for typed in patterns for each in alternatives(typed, r",\s|\n"))


def _expression(piece: str) -> str:
    """Return a regular expression in which `?` and `[ab]` are wildcards, or plain text."""
    if not re.search(r"\w", _WILDCARD.sub("", piece)):
        return re.escape(piece)  # as wildcards alone, they would match nearly every command
    parts = _WILDCARD.split(piece)
    return "".join(
        # `translate` ends with an anchor of two characters.
        f"(?:{re.escape(part)}|{translate(part)[:-2]})" if index % 2 else re.escape(part)
        for index, part in enumerate(parts)
    )
