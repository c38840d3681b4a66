"""Tests of the Chat Completions client, against each kind of server. The model is scripted."""

import socket
from dataclasses import replace

import pytest
from starlette.responses import HTMLResponse, Response
from structlog.testing import capture_logs

import standins.openai
import standins.server
from bot.agent.models.base import INVALID, ContextFull, ModelError, ModelUnavailable
from bot.agent.models.openai import ChatModel
from bot.agent.models.openai.dialect import Dialect
from bot.agent.models.openai.stream import StreamedReply
from bot.agent.models.prices import ModelSpec
from bot.domain.events import AssistantTurn, Usage
from bot.run.converse import task_tools
from standins.claude import call, error, refuse, say
from standins.openai import LLAMA_CPP, OLLAMA, OPENAI, SERVERS, VLLM
from standins.openai.chunks import THOUGHT
from tests.timing import with_enough_time

pytestmark = pytest.mark.anyio

SPEC = ModelSpec(input=2, output=10, cache_read=0.5, cache_write=3, takes_effort=False)
TOOLS = [{"name": "bash", "input_schema": {"type": "object"}}]
HELLO = [{"role": "user", "content": "Hello"}]
IMAGE = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "AAAA"}}
each_server = pytest.mark.parametrize("kind", SERVERS.values(), ids=SERVERS)


@pytest.fixture(scope="module")
def chat():
    with standins.openai.serve() as chat:
        yield chat


@pytest.fixture
async def connect(chat):
    opened = []

    def connect(kind, *script, url=chat.url, key=chat.api_key, **options):
        chat.server, chat.script = kind, script or (lambda _: say("Hi"))
        chat.requests.clear()
        chat.refused.clear()
        opened.append(ChatModel(url, key, **{"model": kind.model, "spec": SPEC} | options))
        return opened[-1]

    yield connect
    for model in opened:
        await model.close()


async def ask(model, messages=HELLO, max_tokens=64_000, tools=TOOLS):
    return await model.reply("Fix the bug.", tools, messages, max_tokens=max_tokens)


def user(*content):
    return {"role": "user", "content": content}


def text(words):
    return {"type": "text", "text": words}


def result(block, content, **more):
    return {"type": "tool_result", "tool_use_id": block["id"], "content": content, **more}


@pytest.mark.parametrize(
    "kind", [*SERVERS.values(), replace(OLLAMA, gives_call_ids=False)], ids=[*SERVERS, "no ids"]
)
async def test_stored_replies_with_two_calls_replay(chat, connect, kind):
    arguments = {"z": "é\u2028\x00😀", "a": [None, 1.5, 2**70, {"b": None}]}
    model = connect(kind, *[say("Looking.") + call("bash", **arguments) + call("bash")] * 3)
    messages, ids = list(HELLO), set()
    for _ in range(3):
        reply = await ask(model, messages, tools=task_tools().definitions())
        row = AssistantTurn(content=reply.content, stop_reason="", usage=reply.usage, cost_usd=0)
        content = AssistantTurn.model_validate_json(row.model_dump_json()).content
        first, second = content[-2:]
        ids |= {first["id"], second["id"]}
        answers = user(result(first, "one"), result(second, "two", is_error=True), text("Hurry."))
        messages += [{"role": "assistant", "content": content}, answers, user(text("News."))]

    assert (reply.stop_reason, first["input"], second["input"]) == ("tool_use", arguments, {})
    assert len(ids) == 6
    sent = chat.requests[-1]["messages"][-4:]
    assert [(message["role"], message["content"]) for message in sent] == [
        ("assistant", "Looking."),
        ("tool", "one"),
        ("tool", "Error: two"),
        ("user", "Hurry.\n\nNews."),
    ]
    thoughts = {name: value for name, value in sent[0].items() if name.startswith("reasoning")}
    assert thoughts == ({kind.reasoning_field: THOUGHT} if kind.reasoning_field else {})
    assert bool(reply.usage.cache_read) == kind.reports_cache


def test_a_call_may_repeat_its_name_and_an_id_from_an_earlier_turn_is_replaced():
    streamed = StreamedReply()
    for arguments in ('{"a"', ": 1}"):
        piece = {"id": "call_0", "function": {"name": "bash", "arguments": arguments}}
        streamed.take({"choices": [{"delta": {"tool_calls": [piece]}, "finish_reason": "stop"}]})

    (kept,), (renamed,) = streamed.content([]), streamed.content(["call_0"])
    assert kept == {"type": "tool_use", "id": "call_0", "name": "bash", "input": {"a": 1}}
    assert renamed["id"] != "call_0"


async def look_at_an_image(model):
    used = {"type": "tool_use", "id": "call_1", "name": "read", "input": {}}
    history = [*HELLO, {"role": "assistant", "content": [used]}]
    return await ask(model, [*history, user(result(used, [text("a.png"), IMAGE]))])


async def test_the_image_in_a_result_follows_it_in_a_user_message(chat, connect):
    await look_at_an_image(connect(OPENAI))

    answer, shown = chat.requests[0]["messages"][-2:]
    assert answer["content"] == "a.png"
    assert "call_1" in shown["content"][0]["text"]
    assert shown["content"][1]["image_url"] == {"url": "data:image/png;base64,AAAA"}


@each_server
async def test_a_model_that_takes_no_images_is_told_of_each(chat, connect, kind):
    model = connect(replace(kind, takes_images=False))
    await look_at_an_image(model)
    chat.refused.clear()
    await ask(model, [user(IMAGE)])

    for request in chat.requests:
        assert "An image is left out" in request["messages"][-1]["content"]
    assert "images" in model.refused_features()
    assert not chat.refused


@each_server
async def test_the_limit_on_a_reply_holds_and_half_a_call_is_dropped(connect, kind):
    reply = await ask(connect(kind, call("bash", command="x" * 9_000)), max_tokens=1)
    assert (reply.stop_reason, reply.usage.output, reply.content) == ("max_tokens", 1, ())


@pytest.mark.parametrize("kind", [VLLM, replace(OPENAI, reasons=False, longest_reply=16_384)])
async def test_a_limit_over_the_servers_own_is_left_out_and_a_lower_one_kept(chat, connect, kind):
    model = connect(kind)
    for max_tokens in (64_000, 64_000, 2_000):
        await ask(model, max_tokens=max_tokens)

    assert [request.get("max_tokens") for request in chat.requests] == [None, None, 2_000]
    assert (len(chat.refused), model.refused_features()) == (1, [])


async def test_a_limit_with_no_room_in_the_window_is_left_out_of_only_that_request(chat, connect):
    model = connect(VLLM)
    await ask(model, [user(text("x" * 100_000))], max_tokens=10_000)
    await ask(model, max_tokens=10_000)

    assert [request.get("max_tokens") for request in chat.requests] == [None, 10_000]


@pytest.mark.parametrize("kind", [OPENAI, VLLM, LLAMA_CPP])
async def test_a_prompt_over_the_window_is_a_full_context(connect, kind):
    with pytest.raises(ContextFull, match=r"20000 tokens.*REPROBOT_CONTEXT_TOKENS"):
        await ask(connect(replace(kind, window=20_000)), [user(text("x" * 90_000))])


@pytest.mark.parametrize("kind", [VLLM, LLAMA_CPP])
async def test_a_reply_that_fills_the_window_is_told_from_one_that_is_cut_short(connect, kind):
    model = connect(replace(kind, window=500), say("x" * 4_000), say("x" * 40).stop("max_tokens"))

    assert (await ask(model)).stop_reason == "model_context_window_exceeded"
    assert (await ask(model)).stop_reason == "max_tokens"


async def test_a_prompt_that_ollama_cuts_silently_gets_one_warning(connect):
    model, warnings = connect(OLLAMA), []
    for words in (3_000, 6_000, 7_000):
        with capture_logs() as logged:
            await ask(model, [user(text("the " * words))])
        warnings.append([line["event"] for line in logged])

    assert warnings == [[], ["model_prompt_truncated"], []]


@pytest.mark.parametrize(
    ("kind", "sent", "refused"),
    [
        (OPENAI, "none", ["reasoning with tools"]),
        (replace(OPENAI, reasons=False), None, ["the effort setting"]),
        (VLLM, "high", []),
    ],
)
async def test_effort_is_sent_as_far_as_the_server_takes_it(chat, connect, kind, sent, refused):
    model = connect(kind, spec=replace(SPEC, takes_effort=True), effort="high")
    await ask(model)

    assert (chat.requests[0].get("reasoning_effort"), model.refused_features()) == (sent, refused)


@pytest.mark.parametrize(
    ("complaint", "gone"),
    [
        ("Unrecognized request argument supplied: stream_options", "include_usage"),
        ("'messages.1': property 'reasoning_content' is unsupported", "Hmm"),
    ],
)
def test_a_field_that_a_gateway_refuses_is_left_out(complaint, gone):
    thought = {"type": "thinking", "thinking": "Hmm", "field": "reasoning_content"}
    request = ("", [], [*HELLO, {"role": "assistant", "content": [thought]}], 1)

    assert gone in str(Dialect(None).body(*request))
    assert gone not in str(Dialect(None).adapted(complaint).body(*request))


async def test_complaints_that_contradict_each_other_end_and_change_nothing(connect):
    complaints = [error(400, "Set reasoning_effort to 'none'"), error(400, "No reasoning_effort")]
    model = connect(LLAMA_CPP, *complaints)

    with pytest.raises(ModelError, match="No reasoning_effort"):
        await ask(model)
    assert model.refused_features() == []


async def test_cached_tokens_are_billed_once_and_counted_on_only_when_seen(connect):
    counts = {"input": 1_000, "output": 100, "cache_read": 10_000, "cache_write": 2_000}
    model = connect(OPENAI, say("Hi").using(**counts))
    before = model.affordable_tokens(0.3, 100_000)
    reply = await ask(model)

    assert (reply.usage, reply.cost_usd) == (Usage(**counts), pytest.approx(0.014))
    assert (before, model.affordable_tokens(0.3, 100_000)) == pytest.approx((10_000, 22_500), 0.01)


async def test_a_reply_with_no_usage_is_billed_by_estimate_and_an_image_is_not_text(connect):
    model = connect(replace(OPENAI, reports_usage=False), say("y" * 3_000))
    image = {"type": "image", "source": IMAGE["source"] | {"data": "A" * 900_000}}
    reply = await ask(model, [user(text("x" * 30_000), image)])

    assert (reply.usage.input, reply.usage.output) == (pytest.approx(15_000, 0.02), 1_000)
    assert reply.cost_usd == SPEC.cost(reply.usage)


@pytest.mark.parametrize("fault", ["error_event", "dropped", "ends_early", "silent"])
async def test_a_reply_that_breaks_off_is_transient_and_billed(connect, fault):
    async def attempt(seconds):
        step = call("bash", command="x" * 300).broken(fault)
        model = connect(VLLM, step, silence=seconds if fault == "silent" else 60)
        with pytest.raises(ModelUnavailable, match=r"broke off.*\(request req_") as raised:
            await ask(model)
        assert raised.value.usage.output > 100
        assert raised.value.cost_usd > 0

    await with_enough_time(attempt, 0.2)


@pytest.mark.parametrize(
    "step",
    [
        call("bash", command="ls").broken("malformed_json"),
        error(500, "error parsing tool call: raw='{', err=unexpected end of JSON input"),
    ],
)
async def test_a_malformed_call_is_invalid_and_billed(connect, step):
    reply = await ask(connect(OLLAMA, step))
    assert (reply.stop_reason, reply.content, reply.cost_usd > 0) == (INVALID, (), True)


async def test_a_filtered_reply_is_a_refusal(connect):
    reply = await ask(connect(OPENAI, say("I") + refuse()))
    assert (reply.stop_reason, reply.refusal) == ("refusal", "unspecified")


@pytest.mark.parametrize(
    ("kind", "step", "raised", "words"),
    [
        (OPENAI, error(429, "Slow down"), ModelUnavailable, "Slow down.*fewer runs"),
        (OPENAI, error(429, error_code="insufficient_quota"), ModelError, "Add credit"),
        (LLAMA_CPP, error(503, "Loading model"), ModelUnavailable, "Loading model"),
        *((replace(kind, takes_tools=False), say(""), ModelError, "needs tool calls")
          for kind in (VLLM, OLLAMA, LLAMA_CPP)),
    ],
)  # fmt: skip
async def test_an_error_names_its_cause_and_whether_to_wait(connect, kind, step, raised, words):
    with pytest.raises(raised, match=words):
        await ask(connect(kind, step))


async def test_a_wrong_key_is_named_and_not_shown(connect):
    with pytest.raises(ModelError, match=r"provided: \[the API key\].*OPENAI_API_KEY"):
        await ask(connect(OPENAI, key="wrong-key"))


@pytest.mark.parametrize(("key", "header"), [("", None), ("ours", "Bearer ours")])
async def test_only_the_configured_key_is_sent(chat, connect, monkeypatch, key, header):
    monkeypatch.setenv("OPENAI_ADMIN_KEY", "admin")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "Authorization: Bearer another")
    await ask(connect(VLLM, key=key))

    assert chat.authorization == header


async def test_a_wrong_address_is_named(chat, connect):
    with pytest.raises(ModelError, match=r"404.*ends in /v1"):
        await ask(connect(VLLM, url=chat.url.removesuffix("/v1")))
    with (
        standins.server.serve(HTMLResponse("Sign in")) as url,
        pytest.raises(ModelError, match=r"not with a stream.*OPENAI_BASE_URL"),
    ):
        await ask(connect(VLLM, url=url))
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        with pytest.raises(ModelUnavailable, match=r"failed to reach.*OPENAI_BASE_URL"):
            await ask(connect(VLLM, url=f"http://127.0.0.1:{not_listening.getsockname()[1]}"))


@pytest.mark.parametrize("data", ["{oops", "[1]", '{"choices": [7]}'])
async def test_a_malformed_chunk_is_invalid(connect, data):
    stream = Response(f"data: {data}\n\n", media_type="text/event-stream")
    with standins.server.serve(stream) as url:
        assert "malformed chunk" in (await ask(connect(VLLM, url=url))).fault


async def test_a_path_on_the_operators_machine_is_not_published(connect):
    assert connect(LLAMA_CPP, model="/home/zoe/models/qwen/").name == "qwen"
