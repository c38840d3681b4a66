"""The `bash` tool."""

from collections.abc import Callable
from typing import Annotated

from pydantic import Field

from bot.agent.approvals import Approvals
from bot.agent.tools.toolbox import Answer
from bot.text import clip
from bot.workspace import Checkout
from prompts import say

LONGEST_OUTPUT = 12_000
LONGEST_TIMEOUT = 1800.0


class Shell:
    def __init__(
        self, checkout: Checkout, approvals: Approvals, seconds_left: Callable[[], float]
    ) -> None:
        self._approvals = approvals
        self._checkout = checkout
        self._seconds_left = seconds_left

    async def bash(self, command: str, timeout: Annotated[float, Field(gt=0)] = 120) -> Answer:
        if held := self._approvals.command(command):
            return Answer.waiting_for(held)
        timeout = min(timeout, LONGEST_TIMEOUT, max(self._seconds_left(), 1))
        result = await self._checkout.run(command, timeout=timeout, by="model")
        output = clip(result.output, LONGEST_OUTPUT)
        cut = output != result.output or result.omitted > 0
        return Answer(
            say("command_result", output=output.rstrip(), result=result, timeout=timeout, cut=cut),
            failed=result.timed_out or result.exit_code != 0,
        )
