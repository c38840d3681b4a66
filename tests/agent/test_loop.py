"""Tests of the loop through the real client, with a failing API or a slow tool.

The model is scripted.
"""

import asyncio
import time

import pytest

from bot.agent.budget import RunLimits
from bot.agent.conversation import Conversation
from bot.agent.loop import Loop
from bot.agent.models.base import ModelError, ModelUnavailable
from bot.agent.models.claude import Claude, direct
from bot.agent.tools.toolbox import Answer, Toolbox
from bot.domain import Ending
from bot.domain.events import AssistantTurn, Began
from bot.report.run_log.steps import Reader
from bot.run.outcome import conclude
from sandbox.retry import NO_RETRY, RetryPolicy
from standins.claude import FAULTS, call, error, refuse, say, serve
from tests.calc import TASK

pytestmark = pytest.mark.anyio

FAST_RETRY = RetryPolicy(first_wait=0.001, longest_wait=0.001)
WORK = call("bash", command="make")
DONE = call("give_up", reason="Done.")


class Scene:
    """A conversation, the stand-in, and one clock for both that a test can move on."""

    def __init__(self, api, run_context):
        self.api, self.run_context, self.journal = api, run_context, run_context.journal
        self.endpoint = direct(api.api_key, api.url)
        self.model = Claude(self.endpoint, model="claude-sonnet-5-6", retry=FAST_RETRY)
        self.skipped = 0
        self.while_working = None
        self.commands = []

    def now(self):
        return time.monotonic() + self.skipped

    async def bash(self, command: str) -> Answer:
        self.commands.append(command)
        if self.while_working:
            await self.while_working()
        return Answer("made")

    async def give_up(self, reason: str) -> Answer:
        return Answer("posted", ending=Ending())

    async def run(self, script, **limits):
        self.api.script = script
        tools = Toolbox(self.bash, self.give_up)
        conversation = Conversation(self.run_context, self.model)
        if not conversation.opening:
            await conversation.begin(
                "Fix it.",
                tools.definitions(),
                "A long task. " * 30_000,
            )
        return await Loop(conversation, tools, RunLimits(**limits)).run()

    async def pass_time(self, seconds, *, refreshes=0):
        """Advance the clock, and wait until the journal has `refreshes` more replies."""
        replies = len(self.replies) + refreshes
        self.skipped += seconds
        await asyncio.sleep(0.01)
        async with asyncio.timeout(20):
            while len(self.replies) < replies:  # noqa: ASYNC110
                await asyncio.sleep(0.01)

    @property
    def replies(self):
        return self.journal.view.all(AssistantTurn)

    @property
    def spend(self):
        return self.journal.view.spend


@pytest.fixture
async def scene(run_context, monkeypatch):
    with serve() as api:
        scene = Scene(api, run_context)
        api.clock = scene.now
        monkeypatch.setattr(asyncio.get_running_loop(), "time", scene.now)
        yield scene
        monkeypatch.undo()
        await scene.endpoint.client.close()
    assert api.refused == []


@pytest.mark.parametrize("fault", ["error_event", "dropped", "ends_early"])
async def test_broken_streams_are_retried_and_billed_but_are_not_turns(scene, fault):
    broken = WORK.using(input=10_000).broken(fault)
    ending = await scene.run([*[broken] * 6, error(529), DONE.using(input=1)], turns=1)

    assert ending == Ending()
    assert scene.spend.turns == 1
    assert scene.spend.usd > 6 * 0.02
    assert all(request == scene.api.requests[0] for request in scene.api.requests)


async def test_broken_streams_stop_at_the_budget(scene):
    ending = await scene.run(lambda _: WORK.using(output=30_000).broken("error_event"), usd=1)

    assert (ending.reason.code, len(scene.replies)) == ("budget_usd", 3)


async def test_an_outage_longer_than_the_retries_is_transient_and_the_loop_resumes(scene):
    scene.model.retry = NO_RETRY
    with pytest.raises(ModelUnavailable, match="Overloaded") as raised:
        await scene.run([WORK, WORK.broken("error_event")], resumable=True)
    unanswered = scene.api.requests[-1]
    await scene.journal.append(Began())

    assert raised.value.is_transient
    assert await scene.run([DONE], turns=2) == Ending()
    assert scene.api.requests[-1] == unanswered


async def test_an_outage_is_final_for_a_run_that_nobody_will_resume(scene):
    scene.model.retry = NO_RETRY
    with pytest.raises(ModelError, match="529") as raised:
        await scene.run([error(529)])

    assert not raised.value.is_transient


async def test_a_model_that_only_writes_invalid_calls_is_not_waited_for(scene):
    ending = await scene.run(lambda _: WORK.broken("malformed_json"))

    assert (ending.reason.code, scene.spend.turns) == ("model_error", 4)


async def test_one_rate_limit_is_survived(scene):
    assert await scene.run([error(429), DONE]) == Ending()


async def test_a_reply_may_not_cost_more_than_is_left(scene):
    await scene.run([WORK.using(output=90_000, cache_write=600), DONE], usd=1)

    assert scene.api.requests[1]["max_tokens"] <= 10_000


async def test_nothing_runs_from_a_reply_that_is_not_whole(scene):
    harm = call("bash", command="echo first") + call("bash", command="echo second")
    stops = ["max_tokens", "schema_enforcement_failed", "end_turn", "pause_turn", "invented"]
    faults = [fault for fault in FAULTS if fault != "silent"]
    broken = [*map(harm.stop, stops), *map(harm.broken, faults)]
    ending = await scene.run([*(step for bad in broken for step in (bad, WORK)), DONE])

    assert scene.commands == ["make"] * len(broken)
    assert scene.api.requests[1]["max_tokens"] > scene.api.requests[0]["max_tokens"]
    assert ending == Ending()
    assert scene.replies[0].cost_usd > 0


async def test_a_paused_turn_is_sent_back(scene):
    await scene.run([say("Thinking.").stop("pause_turn"), DONE])

    assert scene.api.requests[1]["messages"][-1]["role"] == "assistant"


@pytest.mark.parametrize(
    ("step", "code", "detail"),
    [
        (refuse("cyber"), "refusal", "cyber"),
        (WORK.stop("model_context_window_exceeded"), "context_full", "context"),
        (WORK.broken("malformed_json"), "model_error", "not a JSON object"),
    ],
)
async def test_a_model_that_cannot_continue_ends_the_run(scene, step, code, detail):
    outcome = conclude(TASK, await scene.run(lambda _: step), None, scene.journal.view)

    assert (outcome.kind, outcome.reason.code) == ("failed", code)
    assert detail in outcome.reason.detail
    assert scene.commands == []


async def test_the_fallback_takes_over_a_refused_conversation_and_keeps_it(scene):
    scene.model.fallback = Claude(scene.endpoint, model="claude-opus-4-8", retry=NO_RETRY)
    with pytest.raises(ModelUnavailable):
        await scene.run([WORK, refuse("cyber"), WORK, error(529)], resumable=True)

    assert await scene.run([DONE]) == Ending()
    asked = ["claude-sonnet-5-6"] * 2 + ["claude-opus-4-8"] * 3
    assert [request["model"] for request in scene.api.requests] == asked
    assert [reply.model for reply in scene.replies] == asked


async def test_a_refusal_by_the_fallback_too_is_the_end(scene):
    scene.model.fallback = Claude(scene.endpoint, model="claude-opus-5")
    ending = await scene.run(lambda _: refuse("cyber"))

    assert (ending.reason.code, len(scene.replies)) == ("refusal", 2)


async def test_the_cache_outlasts_a_slow_tool_and_each_refresh_is_billed(scene):
    async def slow():
        for _ in range(3):
            await scene.pass_time(241, refreshes=1)

    scene.while_working = slow
    ending = await scene.run([WORK, DONE], turns=2)

    first, *refreshes, last = scene.replies
    assert ending == Ending()
    assert last.usage.cache_read == first.usage.cache_write > 90_000
    assert [each.usage.cache_read for each in refreshes] == [first.usage.cache_write] * 3
    assert scene.spend.usd - first.cost_usd - last.cost_usd == pytest.approx(0.03, rel=0.1)
    assert len(scene.api.requests[-1]["messages"]) == 3
    steps = Reader(refreshes, str).entries(range(3))
    assert [("Refreshed" in entry.step.title, entry.step.failed) for entry in steps] == [
        (True, False)
    ] * 3


async def test_a_refresh_that_fails_is_recorded_and_ends_nothing(scene):
    async def overloaded():
        scene.api.overloads.at_random(1)
        await scene.pass_time(241, refreshes=1)
        scene.api.overloads.at_random(0)

    scene.while_working = overloaded

    assert await scene.run([WORK, DONE], turns=2) == Ending()
    assert (scene.api.overloads.count, len(scene.replies)) == (1, 3)


@pytest.mark.parametrize(
    ("first", "seconds", "limits"),
    [(WORK, 10, {}), (WORK, 301, {}), (WORK.using(input=5), 241, {}), (WORK, 241, {"turns": 1})],
    ids=["a quick tool", "too late", "a server with no cache", "no reply may follow"],
)
async def test_no_refresh_is_paid_for_that_cannot_help(scene, first, seconds, limits):
    scene.while_working = lambda: scene.pass_time(seconds)
    await scene.run([first, DONE], **limits)

    assert scene.api.warmup_requests == 0


async def test_a_cache_that_has_expired_is_not_counted_on_to_pay_for_the_next_reply(scene):
    scene.while_working = lambda: scene.pass_time(301)
    ending = await scene.run([WORK, DONE], usd=0.4)

    assert ending.reason.code == "budget_usd"
    assert scene.spend.usd < 0.4
