"""Tests of what the doctor reports for each kind of model endpoint. The model is scripted."""

import asyncio
import re
import time
from dataclasses import replace

import pytest

import standins.claude
import standins.openai
from bot.doctor.model import check_model
from bot.run.converse import task_tools
from prompts import tool_texts
from sandbox.retry import NO_RETRY, RetryPolicy
from standins import rig
from standins.claude import call, error, last_results, refuse, say
from standins.claude.other_fronts import OTHER_FRONTS
from standins.openai import LLAMA_CPP, OLLAMA, OPENAI, VLLM

pytestmark = pytest.mark.anyio

CALL = call("read", path="129.txt")
OBEDIENT = [CALL, lambda request: say(last_results(request)[0])]


@pytest.fixture(scope="module")
def claude():
    with standins.claude.serve(other_fronts=OTHER_FRONTS) as claude:
        yield claude


@pytest.fixture
def check(checkup, configure, claude, monkeypatch):
    monkeypatch.setattr("bot.doctor.model.RETRY", NO_RETRY)

    async def run(script, **changes):
        claude.script = script
        claude.requests.clear()
        await check_model(checkup, configure(**rig.claude_settings(claude) | changes))

    return run


async def test_the_reply_goes_back_signed_and_is_read_from_the_cache(check, checkup, claude):
    await check(OBEDIENT)

    assert {row.status for row in checkup.rows} == {"passed"}
    assert "signed thinking" in checkup["model.replay"].detail
    assert claude.requests[1]["messages"][1]["content"][0]["signature"]
    assert re.search(r"cost \$0\.0[01]\d*[1-9]", checkup["model.price"].detail)


async def test_every_tool_of_a_run_is_sent(check, claude):
    await check(OBEDIENT)

    of_other_conversations = {"recipe", "grep", "counter_example", "report"}
    sent = {tool["name"] for tool in claude.requests[0]["tools"]}
    assert sent == tool_texts().keys() - of_other_conversations


async def test_features_that_a_gateway_refuses_are_named(check, checkup, claude):
    await check(OBEDIENT, ANTHROPIC_BASE_URL=f"{claude.url}/imitation")

    refused = "the effort setting, prompt caching, the current API version"
    assert refused in checkup.said("model.features", "warning")
    assert checkup.having("warning", "failed") == ["model.features", "model.cache"]


@pytest.mark.parametrize(
    ("script", "name", "status", "words"),
    [
        ([error(529)], "model.call", "failed", "answered 529"),
        ([CALL.broken("dropped")], "model.call", "failed", "broke off"),
        ([refuse("cyber")], "model.call", "failed", "cyber"),
        ([say("I have no tools.")], "model.call", "failed", "end_turn"),
        ([CALL, error(400, "Invalid signature")], "model.replay", "failed", "Invalid signature"),
        ([CALL, say("No idea.")], "model.replay", "warning", "does not show"),
    ],
)
async def test_a_fault_is_laid_at_the_step_that_met_it(check, checkup, script, name, status, words):
    await check(script)

    assert words in checkup.said(name, status)


async def test_one_overloaded_request_is_no_fault(check, checkup, monkeypatch):
    monkeypatch.setattr("bot.doctor.model.RETRY", RetryPolicy(first_wait=0.001))
    await check([CALL.broken("error_event"), *OBEDIENT])

    assert {row.status for row in checkup.rows} == {"passed"}


async def test_a_slow_server_has_as_long_as_in_a_run(check, checkup, monkeypatch):
    loop, skipped = asyncio.get_running_loop(), []
    monkeypatch.setattr(loop, "time", lambda: time.monotonic() + sum(skipped))

    def slowly(_):
        skipped.append(200)
        asyncio.run_coroutine_threadsafe(asyncio.sleep(0.05), loop).result()  # timers may fire
        return CALL

    await check([slowly, OBEDIENT[1]])

    assert {row.status for row in checkup.rows} == {"passed"}


@pytest.mark.parametrize("role", ["fallback", "review", "attempt"])
@pytest.mark.parametrize(
    ("name", "step", "status"),
    [
        ("claude-opus-5", CALL, "passed"),
        ("claude-opus-5", say("I have no tools."), "failed"),
        ("opus", CALL, "failed"),
    ],
)
async def test_each_other_model_is_tried_too(check, checkup, role, name, step, status):
    setting = f"REPROBOT_{role.upper()}_MODEL"
    await check([*OBEDIENT, step], **{setting: name})

    said = checkup.said(f"model.{role}", status)
    assert (name in said, setting in said) == (True, status == "failed")
    assert checkup["model.price"].status == ("warning" if name == "opus" else "passed")


async def test_the_reviewer_is_sent_its_own_tools(check, claude):
    await check([*OBEDIENT, CALL], REPROBOT_REVIEW_MODEL="claude-opus-5")

    sent = {tool["name"] for tool in claude.requests[2]["tools"]}
    assert sent & {"report", "submit"} == {"report"}


@pytest.mark.parametrize(
    ("server", "window", "features"),
    [
        (OPENAI, "inconclusive", "warning"),
        (OLLAMA, "inconclusive", "passed"),
        (VLLM, "warning", "passed"),
        (replace(LLAMA_CPP, window=150_000), "passed", "passed"),
    ],
)
async def test_chat_completions_get_the_same_checks(checkup, configure, server, window, features):
    script = [CALL, lambda request: say(request["messages"][-1]["content"])]
    with standins.openai.serve(script, server=server) as chat:
        settings = configure(
            REPROBOT_MODEL_PROVIDER="openai",
            REPROBOT_MODEL=server.model,
            OPENAI_BASE_URL=chat.url,
            OPENAI_API_KEY=chat.api_key,
        )
        await check_model(checkup, settings)

    statuses = [checkup[f"model.{name}"].status for name in ("replay", "window", "features")]
    assert statuses == ["passed", window, features]
    assert server.model in checkup.said("model.price", "warning")
    sent = [tool["function"]["parameters"] for tool in chat.requests[0]["tools"]]
    assert sent == [tool["input_schema"] for tool in task_tools().definitions()]


async def test_a_wrong_key_is_named_and_not_shown(check, checkup):
    await check([], ANTHROPIC_API_KEY="not-the-right-key")

    assert "ANTHROPIC_API_KEY" in checkup.said("model.call", "failed")
    assert "not-the-right-key" not in str(checkup.rows)


async def test_an_unknown_model_has_no_price(check, checkup):
    await check([], REPROBOT_MODEL="claude-next")

    assert "REPROBOT_MODEL" in checkup.said("model.call", "failed")
    assert "prices.yml" in checkup.said("model.price", "warning")


async def test_a_provider_that_is_half_set_up_fails(check, checkup):
    await check([], REPROBOT_MODEL_PROVIDER="vertex", CLOUD_ML_REGION="")

    assert "CLOUD_ML_REGION" in checkup.said("model.settings", "failed")
