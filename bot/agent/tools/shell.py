"""The `bash` tool."""

from typing import Annotated

from pydantic import Field

from bot.agent.budget import RunLimits
from bot.agent.tools.toolbox import Answer
from bot.config import Approve
from bot.domain import Reason
from bot.patterns import matches_command
from bot.text import clip
from bot.workspace import Checkout
from bot.workspace.submodules import Submodules
from prompts import say

LONGEST_OUTPUT = 12_000
LONGEST_TIMEOUT = 1800.0


class Shell:
    def __init__(
        self,
        checkout: Checkout,
        approve: Approve,
        limits: RunLimits,
        submodules: Submodules | None = None,
    ) -> None:
        self._checkout = checkout
        self._approve = approve
        self._limits = limits
        self._submodules = submodules

    async def bash(self, command: str, timeout: Annotated[float, Field(gt=0)] = 120) -> Answer:
        journal = self._checkout.run_context.journal
        request = Reason(code="approve_command", detail=command)
        if matches_command(command, self._approve.commands) and not journal.view.is_approved(
            request
        ):
            return Answer.waiting_for(request)
        timeout = min(timeout, LONGEST_TIMEOUT, max(self._limits.seconds_left(journal.spend), 1))
        result = await self._checkout.run(command, timeout=timeout, by="model")
        output = clip(result.output, LONGEST_OUTPUT)
        cut = output != result.output or result.omitted > 0
        text = say(
            "command_result", output=output.rstrip(), result=result, timeout=timeout, cut=cut
        )
        if self._submodules and (edited := await self._submodules.edited()):
            text += f"\n[{say('submodules_edited', commits=edited)}]"
        return Answer(text, failed=result.timed_out or result.exit_code != 0)
