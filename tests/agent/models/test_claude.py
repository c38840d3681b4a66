import asyncio
import json
import socket
import threading

import pytest
from starlette.responses import Response

import standins.server
from bot.agent.models.base import INVALID, ContextFull, ModelError, ModelUnavailable
from bot.agent.models.claude import Claude, direct
from bot.agent.models.claude.stream import StreamedReply
from bot.agent.models.failures import asked_wait
from bot.agent.models.prices import KNOWN
from bot.domain.events import AssistantTurn, Usage
from bot.errors import UsageError
from standins.claude import call, error, refuse, say
from standins.claude.front import Front
from tests.timing import with_enough_time

pytestmark = pytest.mark.anyio

MODEL = "claude-sonnet-5-6"
SYSTEM = "Fix the bug. " * 300
TOOLS = [{"name": "bash", "input_schema": {"type": "object"}}]
HELLO = [{"role": "user", "content": "Hello"}]


@pytest.fixture
async def connect(api):
    opened = []

    def connect(key=api.api_key, base_url=api.url, model=MODEL, **options):
        opened.append(Claude(direct(key, base_url), model=model, **options))
        return opened[-1]

    yield connect
    for claude in opened:
        await claude.close()


@pytest.fixture(scope="module")
async def claude(server):
    claude = Claude(direct(server.api_key, server.url), model=MODEL)
    yield claude
    await claude.close()


async def ask(claude, messages=HELLO, system=SYSTEM, max_tokens=64_000):
    return await claude.reply(system, TOOLS, messages, max_tokens=max_tokens)


async def test_stored_replies_replay_and_each_prompt_is_read_from_the_cache(api, claude):
    arguments = {"z": "é\u2028\x00😀", "a": [None, 1.5, 2**70, {"b": None}]}
    api.script = lambda _: say("Looking.") + call("bash", **arguments) + call("bash")
    messages, replies = list(HELLO), []
    for _ in range(7):
        replies.append(reply := await ask(claude, messages))
        row = AssistantTurn(content=reply.content, stop_reason="", usage=reply.usage, cost_usd=0)
        content = AssistantTurn.model_validate_json(row.model_dump_json()).content
        results = [{"type": "tool_result", "tool_use_id": block["id"]} for block in content[-2:]]
        messages += [
            {"role": "assistant", "content": content},
            {"role": "user", "content": results},
        ]

    assert {r.content[0]["type"] for r in replies} == {"thinking", "redacted_thinking", "text"}
    assert [block["input"] for block in reply.content[-2:]] == [arguments, {}]
    sizes = [r.usage.input + r.usage.cache_read + r.usage.cache_write for r in replies]
    assert [r.usage.cache_read for r in replies[1:]] == sizes[:-1]


async def test_a_new_conversation_reads_the_system_prompt_from_the_cache(api, claude):
    api.script = [say("One"), say("Two")]
    await ask(claude, [{"role": "user", "content": "First"}], system=SYSTEM + "Shared.")
    reply = await ask(claude, [{"role": "user", "content": "Second"}], system=SYSTEM + "Shared.")
    assert reply.usage.cache_read > 900
    assert reply.usage.cache_write < 10


async def test_every_priced_model_accepts_the_request(api, connect):
    api.script = lambda _: say("Hello")
    for model in KNOWN.keys() - {"claude-opus-4-1"}:  # which only the clouds still serve
        await ask(connect(model=model), max_tokens=10**6)
    assert all(request["stream"] for request in api.requests)
    without_effort = [r["model"] for r in api.requests if "output_config" not in r]
    assert without_effort == ["claude-haiku-4-5"]


async def test_a_model_that_thinks_only_if_asked_is_asked(api, connect):
    for model in ("opus-4-8", "opus-4-7", "opus-4-6", "sonnet-4-6"):
        assert (await ask(connect(model=f"claude-{model}"))).content[0]["type"] == "thinking"
    await ask(connect())
    assert "thinking" not in api.requests[-1]


async def test_inference_that_is_kept_to_the_us_costs_a_tenth_more(api, connect):
    claude, step = connect(), say("Hello").using(input=1_000_000)
    api.script = [step.run_in("us"), step]
    assert (await ask(claude)).cost_usd == pytest.approx(2.2)
    assert claude.affordable_tokens(1.1, 0) == pytest.approx(100_000, abs=1)
    assert (await ask(claude)).cost_usd == pytest.approx(2)


async def test_system_and_tools_may_be_empty(api, claude):
    api.script = [say("Hello")]
    assert (await claude.reply("", [], HELLO, max_tokens=100)).content[-1]["text"] == "Hello"


async def test_a_large_call_arrives_whole(api, claude):
    content = 'é "quoted" \\ \r\n' * 20_000
    api.script = [call("bash", content=content)]
    assert (await ask(claude, max_tokens=128_000)).content[-1]["input"] == {"content": content}


async def test_a_reply_is_priced_from_its_usage(api, claude):
    counts = {"input": 1000, "output": 2000, "cache_read": 30_000, "cache_write": 4000}
    api.script = [say("Hello").using(**counts)]
    reply = await ask(claude)
    assert reply.usage == Usage(**counts)
    assert reply.cost_usd == pytest.approx(0.002 + 0.02 + 0.003 + 0.01)
    assert claude.affordable_tokens(0.5, 0) == 50_000


@pytest.mark.parametrize(
    "reason", ["end_turn", "stop_sequence", "pause_turn", "schema_enforcement_failed", "novel"]
)
async def test_stop_reasons_are_passed_through(api, claude, reason):
    api.script = [say("Hello").stop(reason)]
    reply = await ask(claude)
    assert (reply.stop_reason, reply.refusal, reply.fault) == (reason, None, None)


@pytest.mark.parametrize(("category", "named"), [("cyber", "cyber"), (None, "unspecified")])
async def test_a_refusal_holds_its_category(api, claude, category, named):
    api.script = [say("I will") + refuse(category)]
    reply = await ask(claude)
    assert (reply.stop_reason, reply.refusal) == ("refusal", named)


@pytest.mark.parametrize("reason", ["max_tokens", "model_context_window_exceeded"])
async def test_a_call_that_was_cut_off_is_left_out(api, claude, reason):
    api.script = [(say("Cleaning.") + call("bash", command="rm -r build/old")).stop(reason)]
    reply = await ask(claude)
    assert reply.stop_reason == reason
    assert [block["type"] for block in reply.content] == ["thinking", "text"]


async def test_blank_text_is_left_out_because_it_could_not_be_sent_back(api, claude):
    api.script = [say("\n\n") + call("bash")]
    assert [block["type"] for block in (await ask(claude)).content] == ["thinking", "tool_use"]


@pytest.mark.parametrize("fault", ["error_event", "dropped", "ends_early", "no_events", "silent"])
async def test_a_broken_stream_is_transient_and_has_its_cost(api, connect, fault):
    async def check(seconds):
        claude = connect(silence=seconds if fault == "silent" else 60)
        api.script = [call("bash", command="x" * 4000).using(input=500, output=1).broken(fault)]
        with pytest.raises(ModelUnavailable, match=r"broke off.*request req_") as raised:
            await ask(claude)

        broken = raised.value
        assert broken.is_transient
        if fault == "no_events":
            assert broken.cost_usd == 0
        else:
            assert broken.usage.input == 500
            assert broken.usage.output >= 1000
            assert broken.cost_usd == KNOWN[MODEL].cost(broken.usage)

    await with_enough_time(check, 1)

    api.script = [say("Better")]
    assert (await ask(connect())).stop_reason == "end_turn"


async def test_a_call_that_is_not_json_is_billed_and_is_not_an_outage(api, claude):
    api.script = [call("bash", command="ls").using(input=500).broken("malformed_json")]
    reply = await ask(claude)
    assert (reply.content, reply.stop_reason, reply.usage.input) == ((), INVALID, 500)


@pytest.mark.parametrize("kind", ["api_error", "rate_limit_error", "throttlingException", "new"])
async def test_only_an_error_event_that_blames_the_request_is_not_transient(connect, kind):
    def event(kind):
        return Front().encode([{"type": "error", "error": {"type": kind, "message": "No"}}])

    async def app(scope, receive, send):
        if scope["type"] == "http":
            await Response(bodies.pop(0), media_type="text/event-stream")(scope, receive, send)

    bodies = [event(kind), event("invalid_request_error")]
    with standins.server.serve(app) as url:
        claude = connect(base_url=url)
        with pytest.raises(ModelUnavailable):
            await ask(claude)
        assert (await ask(claude)).stop_reason == INVALID


@pytest.mark.parametrize(
    ("seconds", "finished", "tokens"), [(90, False, 9000), (90, True, 9000), (9000, False, 64_000)]
)
def test_hidden_thinking_in_a_broken_reply_is_billed_by_its_time(seconds, finished, tokens):
    now = 0
    draft = StreamedReply(clock=lambda: now)
    draft.take({"type": "message_start", "message": {"usage": {"output_tokens": 1}}})
    draft.take({"type": "content_block_start", "index": 0, "content_block": {"type": "thinking"}})
    now += seconds
    if finished:
        draft.take({"type": "content_block_stop", "index": 0})
        now += 300
    assert draft.usage(sent=0, max_tokens=64_000).output == tokens


@pytest.mark.parametrize("status", [408, 409, 429, 500, 503, 529])
async def test_a_status_that_may_clear_is_transient_and_keeps_the_wait(api, claude, status):
    api.script = [error(status, "Slow down.", headers={"retry-after": "7"})]
    with pytest.raises(ModelUnavailable, match=rf"{status} .*Slow down \(request req_") as raised:
        await ask(claude)
    assert (raised.value.asked_wait, raised.value.cost_usd) == (7, 0)


@pytest.mark.parametrize(
    ("headers", "seconds"),
    [
        ({"retry-after": "7", "retry-after-ms": "1500"}, 1.5),
        ({"retry-after": "86400"}, 60),
        ({"retry-after": "nan"}, None),
        ({"retry-after": "-5"}, None),
        ({}, None),
    ],
)
def test_the_wait_follows_the_server_for_up_to_a_minute(headers, seconds):
    assert asked_wait(headers) == seconds


@pytest.mark.parametrize(
    ("step", "advice"),
    [
        (error(429, error_code="enforced_spend_limit_reached"), "raise the spend limit"),
        (error(429, error_code="contract_spend_limit_reached"), "raise the spend limit"),
        (error(400, "You have reached your specified API usage limits."), "raise the spend limit"),
        (error(402), "Add credit"),
        (error(400), "report this"),
        (error(401), "ANTHROPIC_API_KEY"),
        (error(403), "may use this model"),
        (error(404), "REPROBOT_MODEL"),
        (error(500, headers={"x-should-retry": "false"}), "try again later"),
    ],
)
async def test_what_waiting_cannot_fix_ends_at_once_with_advice(api, claude, step, advice):
    api.script = lambda _: step
    with pytest.raises(ModelError, match=advice) as raised:
        await ask(claude)
    assert type(raised.value) is ModelError
    assert step.error.message.rstrip(".") + " (request req_" in str(raised.value)
    assert len(api.requests) == 1


async def test_a_prompt_beyond_the_window_has_its_own_error(connect):
    with pytest.raises(ContextFull, match="prompt is too long"):
        await ask(connect(model="claude-haiku-4-5"), [{"role": "user", "content": "x" * 900_000}])


async def test_the_servers_words_are_quoted_briefly_and_without_the_key(api, claude):
    words = f"\x1b[31mBad key\n{api.api_key} " + "x" * 5000
    api.script = [error(401, words)]
    with pytest.raises(ModelError) as raised:
        await ask(claude)
    assert "Bad key [the API key] xxx" in str(raised.value)
    assert len(str(raised.value)) < 600


async def test_a_server_that_is_down_is_named_as_the_cause(connect):
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        claude = connect(base_url=f"http://127.0.0.1:{not_listening.getsockname()[1]}")
        with pytest.raises(ModelUnavailable, match=r"failed to reach the model.*network"):
            await ask(claude)


async def test_a_server_that_never_answers_times_out(api, connect):
    api.script = lambda _: say("Late").after(threading.Event())
    with pytest.raises(ModelUnavailable, match=r"sent nothing for 0\.5 s.*too slow") as raised:
        await ask(connect(silence=0.5))
    assert "network" not in str(raised.value)


async def test_an_address_that_is_not_the_api_is_named_as_the_cause(connect):
    page = Response("<html>Welcome</html>", media_type="text/html")
    with standins.server.serve(page) as url, pytest.raises(ModelError, match="not with a stream"):
        await ask(connect(base_url=url))


async def test_events_that_make_no_sense_are_a_broken_reply(connect):
    events = ["{", "[]", json.dumps({"type": "content_block_delta", "index": 3, "delta": {}})]

    async def app(scope, receive, send):
        if scope["type"] == "http":
            body = f"event: content_block_delta\ndata: {events.pop()}\n\n"
            await Response(body, media_type="text/event-stream")(scope, receive, send)

    with standins.server.serve(app) as url:
        claude = connect(base_url=url)
        faults = [(await ask(claude)).fault for _ in range(3)]
    assert faults == ["the stream held a malformed event"] * 3


@pytest.mark.parametrize(
    "step",
    [say("Never").after(threading.Event()), say("Halfway").broken("silent")],
    ids=["before the reply", "during the reply"],
)
async def test_a_call_can_be_cancelled_and_the_client_used_again(api, connect, step):
    claude = connect()
    api.script = [step, say("Next")]
    task = asyncio.create_task(ask(claude))
    while not api.requests:  # noqa: ASYNC110 (filled by another thread)
        await asyncio.sleep(0.01)
    await asyncio.sleep(0.05)
    task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task
    assert (await ask(claude)).content[-1]["text"] == "Next"


@pytest.mark.parametrize("header", ["authorization: Bearer {}", "X-API-Key: {}"])
async def test_no_credential_comes_from_the_environment(api, connect, monkeypatch, header):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "another")
    monkeypatch.setenv("ANTHROPIC_AUTH_TOKEN", "another")
    monkeypatch.setenv("ANTHROPIC_CUSTOM_HEADERS", header.format("another"))
    api.script = [say("Hello")]
    assert (await ask(connect())).stop_reason == "end_turn"


async def test_no_address_comes_from_the_environment(api, connect, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_BASE_URL", api.url)
    assert connect(base_url=None)._endpoint.client.base_url.host == "api.anthropic.com"


@pytest.mark.parametrize("key", ["", " \n", "sk-\nant", "sk-“quoted”"])
async def test_a_key_that_cannot_be_one_is_a_usage_error(connect, key):
    with pytest.raises(UsageError, match="ANTHROPIC_API_KEY"):
        connect(key)


@pytest.mark.parametrize(
    "url", ["localhost:80", "ftp://localhost", "http://", "http://localhost:x"]
)
async def test_an_address_that_cannot_be_one_is_a_usage_error(connect, url):
    with pytest.raises(UsageError, match="ANTHROPIC_BASE_URL"):
        connect(base_url=url)


async def test_text_that_cannot_be_encoded_is_a_clear_error(api, claude):
    with pytest.raises(ModelError, match="cannot be sent"):
        await ask(claude, [{"role": "user", "content": "half a pair: \ud83d"}])
    assert not api.requests
