"""The agent loop: request a reply, run its tool calls, return their results, and repeat."""

import asyncio
import json
from collections import Counter
from collections.abc import Awaitable, Callable, Sequence

from bot.agent.budget import RunLimits
from bot.agent.conversation import Conversation
from bot.agent.models.base import ModelError, ModelUnavailable, Reply
from bot.agent.tools.toolbox import Answer, Toolbox
from bot.domain import Ending, Reason
from bot.domain.blocks import calls_in, text_block
from bot.domain.events import AssistantTurn, Block, UserTurn
from bot.domain.run_view import RunView
from bot.domain.spend import Spend
from prompts import say

FIRST_MAX_TOKENS = 64_000
FEWEST_USEFUL_TOKENS = 1_000
GRACE_SECONDS = 300
"""Extra time for a reply in progress at the time limit, since it is already being paid for."""
NUDGES = 2
UNUSABLE_REPLIES = 3
REPEATS_TO_WARN = 3
REPEATS_TO_END = 5
FULLEST = 0.9
"""The share of the context that tool results may fill. The rest is for a hand-over note."""
READ_ONLY_TOOLS = ("read", "search", "symbols")
HANDED_OVER = Reason(code="handed_over", detail="")


async def nothing() -> None:
    return None


async def never() -> bool:
    return False


class Loop:
    """Runs one conversation with its tools, within the limits."""

    def __init__(
        self,
        conversation: Conversation,
        tools: Toolbox,
        limits: RunLimits,
        *,
        before_reply: Callable[[], Awaitable[None]] = nothing,
        after_changes: Callable[[], Awaitable[None]] = nothing,
        is_over: Callable[[], Awaitable[bool]] = never,
        warns: bool = True,
    ) -> None:
        self._conversation = conversation
        self._tools = tools
        self._limits = limits
        self._before_reply = before_reply
        self._after_changes = after_changes
        self._is_over = is_over
        self._max_tokens = FIRST_MAX_TOKENS
        self._failed_calls: Counter[str] = Counter()
        self._nudges = 0
        self._unusable = 0
        self._warned = not warns

    async def run(self) -> Ending:
        """Run until the conversation ends. The last turn picks each step, so it can resume."""
        while True:
            match self._conversation.turns[-1]:
                case UserTurn(ending=Ending() as ending) as said if said in self._current().events:
                    return ending
                case AssistantTurn(content=content) if calls_in(content):
                    await self._run_tool_calls(calls_in(content))
                    continue
                case _ if await self._is_over():
                    return Ending(reason=HANDED_OVER)
                case AssistantTurn(stop_reason="end_turn" | "stop_sequence" | "tool_use"):
                    reason = await self._nudge()
                case _:
                    reason = await self._request_reply()
            if reason:
                return Ending(reason=reason)

    async def _request_reply(self) -> Reason | None:
        """Get the next reply. The retries are here, so that the budgets hold before each one."""
        try:
            return await self._conversation.model.retry.call(
                self._request_reply_once,
                what="the model",
                is_transient=lambda error: isinstance(error, ModelUnavailable),
                asked_wait=lambda error: getattr(error, "asked_wait", None),
            )
        except ModelUnavailable as error:
            if self._limits.resumable:
                raise
            raise ModelError(str(error)) from error

    async def _request_reply_once(self) -> Reason | None:
        await self._before_reply()
        spend = self._spend()
        if reason := self._limits.reached(spend):
            return reason
        model = self._conversation.model
        affordable = model.affordable_tokens(
            self._limits.usd - spend.usd,
            self._conversation.prompt_tokens(),
            warm=self._conversation.seconds_cached() > 0,
        )
        if affordable < FEWEST_USEFUL_TOKENS:
            return self._limits.out_of_money()
        seconds = self._limits.seconds_left(spend) + GRACE_SECONDS
        try:
            async with asyncio.timeout(seconds):
                reply = await self._conversation.request_reply(min(self._max_tokens, affordable))
        except TimeoutError:
            return self._limits.out_of_time()
        has_fallen_back = self._conversation.model is not model
        return None if has_fallen_back else await self._check_stop_reason(reply)

    async def _check_stop_reason(self, reply: Reply) -> Reason | None:
        match reply.stop_reason:
            case "tool_use" | "end_turn" | "stop_sequence" | "pause_turn":
                self._unusable = 0
                return None
            case "refusal":
                detail = (
                    f"Category: {reply.refusal or 'not given'}. Harmless work can be refused by "
                    "mistake; the operator can name another model in REPROBOT_FALLBACK_MODEL."
                )
                return Reason(code="refusal", detail=detail)
            case "model_context_window_exceeded":
                return Reason(code="context_full", detail="The model's context window is full.")
            case "max_tokens":
                self._max_tokens *= 2
                await self._conversation.add_user_turn([text_block(say("cut_off"))])
        self._unusable += 1
        if self._unusable <= UNUSABLE_REPLIES:
            return None
        cause = f"was invalid: {reply.fault}" if reply.fault else f"ended in {reply.stop_reason}"
        detail = f"{self._unusable} replies in a row could not be used. The last {cause}."
        return Reason(code="model_error", detail=detail)

    async def _nudge(self) -> Reason | None:
        self._nudges += 1
        if self._nudges > NUDGES:
            return Reason(code="no_submit", detail="The model was reminded twice to submit.")
        await self._conversation.add_user_turn([text_block(say("nudge"))])
        return None

    async def _run_tool_calls(self, calls: Sequence[Block]) -> None:
        self._nudges = 0
        results: list[Block] = []
        ending = None
        async with self._conversation.keep_cached(lambda: not self._limits.reached(self._spend())):
            for call in calls:
                if ending:
                    answer = Answer(say("not_run"), failed=True)
                else:
                    answer = self._check_repeated_failure(call, await self._tools.call(call))
                    ending = answer.ending
                results.append(answer.block(call["id"], self._conversation.redact))
        results = self._conversation.fitted(results, int(self._limits.context * FULLEST))
        if not self._warned and (what := self._limits.running_low(self._spend())):
            self._warned = True
            results.append(text_block(say("running_low", what=what)))
        if any(call["name"] not in READ_ONLY_TOOLS for call in calls):
            await self._after_changes()
        await self._conversation.add_user_turn(results, ending)

    def _check_repeated_failure(self, call: Block, answer: Answer) -> Answer:
        if not answer.failed:
            self._failed_calls.clear()
            return answer
        key = f"{call['name']} {json.dumps(call['input'], sort_keys=True, ensure_ascii=False)}"
        self._failed_calls[key] += 1
        times = self._failed_calls[key]
        if times >= REPEATS_TO_END:
            reason = Reason(code="stuck", detail=f"This failed {times} times: {key[:300]}")
            return Answer(answer.text, failed=True, ending=Ending(reason=reason))
        if times >= REPEATS_TO_WARN:
            return Answer(f"{answer.text}\n\n{say('repeating', times=times)}", failed=True)
        return answer

    def _spend(self) -> Spend:
        return self._conversation.journal.spend

    def _current(self) -> RunView:
        return self._conversation.journal.view.since_last_end
