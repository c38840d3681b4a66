"""Tests of the loop's own rules, with a scripted model and tools that live in memory."""

from itertools import count

import pytest

from bot.agent.budget import RunLimits
from bot.agent.conversation import MOST_IMAGES, Conversation
from bot.agent.loop import Loop
from bot.agent.models.base import Reply
from bot.agent.tools.toolbox import Answer, Toolbox
from bot.domain import Ending, Image
from bot.domain.blocks import images_in, text_block, text_in
from bot.domain.events import Usage
from bot.run.outcome import conclude
from sandbox.retry import NO_RETRY
from tests.calc import TASK

pytestmark = pytest.mark.anyio

_IDS = count()


def calls(*pairs, stop="tool_use", usd=0):
    """Return a reply that makes these calls, each a tool's name and its arguments."""
    blocks = [
        {"type": "tool_use", "id": f"call_{next(_IDS)}", "name": name, "input": arguments}
        for name, arguments in pairs
    ]
    return Reply(tuple(blocks), stop, Usage(), usd)


def says(text):
    return Reply((text_block(text),) if text else (), "end_turn", Usage(), 0)


PASSES = "bash", {"command": "true"}
FAILS = "bash", {"command": "false"}
GIVE_UP = "give_up", {"reason": "Done."}


class Agent:
    """The model, which gives scripted replies, and its tools, which only record their calls."""

    name, retry, fallback = "scripted", NO_RETRY, None

    def __init__(self, run_context):
        self.run_context = run_context
        self.commands, self.saves, self.requests = [], 0, []

    async def run(self, *replies, **limits):
        self._replies = iter(replies)
        tools = Toolbox(self.bash, self.read, self.give_up)
        conversation = Conversation(self.run_context, self)
        await conversation.begin("System.", [], "Task.")
        return await Loop(conversation, tools, RunLimits(**limits), after_changes=self.save).run()

    @property
    def sent_to_model(self):
        """The blocks of text in the last request, after the opening message."""
        said = (message for message in self.requests[-1][1:] if message["role"] == "user")
        return [b.get("text") or text_in(b) for message in said for b in message["content"]]

    async def reply(self, system, tools, messages, *, max_tokens):
        self.requests.append(messages)
        return next(self._replies)

    def affordable_tokens(self, usd, prompt_tokens, *, warm=True):
        return int(usd * 100_000)

    async def bash(self, command: str) -> Answer:
        self.commands.append(command)
        return Answer("output", failed=command == "false")

    async def read(self, path: str) -> Answer:
        if path.endswith(".png"):  # as big as one can be
            return Answer("picture", image=Image(media_type="image/png", data=bytes(1_000_000)))
        return Answer("text")

    async def give_up(self, reason: str) -> Answer:
        return Answer("posted", ending=Ending())

    async def save(self):
        self.saves += 1


@pytest.fixture
def agent(run_context):
    return Agent(run_context)


async def test_a_claimed_fix_gets_nudges_and_then_an_honest_outcome(agent, journal):
    ending = await agent.run(says("I fixed it. ✅ Proved."), says(""), says("All tests pass."))
    outcome = conclude(TASK, ending, None, journal.view)

    assert sum("without calling a tool" in text for text in agent.sent_to_model) == 2
    assert (outcome.kind, outcome.reason.code) == ("not_reproduced", "no_submit")
    assert outcome.proof is None


LOOKS = "read", {"path": "a.png"}


@pytest.mark.parametrize(("context", "shown"), [(200_000, MOST_IMAGES), (14_000, 2)])
async def test_images_are_shown_while_there_is_room_and_then_named(agent, context, shown):
    await agent.run(calls(*[LOOKS] * 15), calls(*[LOOKS] * 7), calls(GIVE_UP), context=context)
    results = [b for message in agent.requests[-1][2::2] for b in message["content"]]

    assert [len(images_in(each)) for each in results[: shown + 1]] == [1] * shown + [0]
    assert agent.sent_to_model[0] == "picture"
    assert "The image is not shown" in agent.sent_to_model[shown]


async def test_a_tool_call_resets_the_count_of_nudges(agent):
    idle = [says("Thinking.")] * 2

    assert await agent.run(*idle, calls(PASSES), *idle, calls(GIVE_UP)) == Ending()


@pytest.mark.parametrize(
    ("limits", "code", "low"),
    [({"turns": 10}, "budget_turns", "budget of turns"), ({"usd": 10}, "budget_usd", "money")],
)
async def test_a_limit_is_warned_of_once_and_then_named(agent, limits, code, low):
    ending = await agent.run(*(calls(PASSES, usd=1) for _ in range(11)), **{"usd": 99} | limits)

    assert (ending.reason.code, len(agent.requests)) == (code, 10)
    assert sum(f"{low} is spent" in text for text in agent.sent_to_model) == 1


async def test_a_repeated_failure_is_pointed_out_and_then_ends_the_loop(agent):
    ending = await agent.run(*(calls(FAILS) for _ in range(6)))

    assert ["failed 3 times" in text for text in agent.sent_to_model[:3]] == [False, False, True]
    assert (ending.reason.code, len(agent.commands)) == ("stuck", 5)


async def test_a_success_resets_the_count_of_failures(agent):
    replies = [calls(FAILS, FAILS, FAILS, FAILS, PASSES) for _ in range(2)]

    assert await agent.run(*replies, calls(GIVE_UP)) == Ending()


async def test_calls_after_the_one_that_ends_the_loop_do_not_run(agent):
    assert await agent.run(calls(GIVE_UP, PASSES)) == Ending()
    assert agent.commands == []


async def test_a_call_to_no_tool_or_with_wrong_arguments_is_explained(agent):
    await agent.run(calls(("grep", {"pattern": "x"}), ("bash", {"cmd": "ls"})), calls(GIVE_UP))

    unknown, misspelt = agent.sent_to_model
    assert "no tool named grep" in unknown
    assert "command: Field required" in misspelt
    assert agent.commands == []


async def test_work_is_saved_after_each_turn_that_does_more_than_read(agent):
    read = "read", {"path": "a"}
    await agent.run(calls(read), calls(read, PASSES), calls(read, read), turns=3)

    assert agent.saves == 1
