"""Tests of the requests that the stand-in refuses, each beside a similar one that it accepts."""

import base64
import io
import json

import httpx
import pytest
from PIL import Image

from standins.claude import say, serve

HAIKU, OLD_HAIKU = "claude-haiku-5-5", "claude-haiku-4-5"
MARK, HOUR = {"type": "ephemeral"}, {"type": "ephemeral", "ttl": "1h"}
OBJECT = {"type": "object"}


def user(*blocks):
    return {"role": "user", "content": list(blocks)}


def assistant(*blocks):
    return {"role": "assistant", "content": list(blocks)}


def text(words="Hello", **more):
    return {"type": "text", "text": words, **more}


def use(id="a"):
    return {"type": "tool_use", "id": id, "name": "bash", "input": {}}


def result(id="a", **more):
    return {"type": "tool_result", "tool_use_id": id, **more}


def tool(name="bash", **more):
    return {"name": name, "input_schema": OBJECT, **more}


def closed(**properties):
    return {"type": "object", "properties": properties, "additionalProperties": False}


def strict(schema):
    return {"tools": [tool(strict=True, input_schema=schema)]}


def image(side=10, media_type="image/png", padding=0):
    Image.new("1", (side, 10)).save(png := io.BytesIO(), "PNG")
    data = base64.b64encode(png.getvalue() + bytes(padding)).decode()
    return {"type": "image", "source": {"type": "base64", "media_type": media_type, "data": data}}


def history(*messages):
    return {"messages": list(messages)}


HI, CALL = user(text()), assistant(use())
SYSTEM = {"role": "system", "content": "Be brief."}
DOCUMENT = {"type": "document", "source": {"type": "text", "media_type": "text/plain", "data": "x"}}
BUDGET = {"type": "enabled", "budget_tokens": 1024}
STRING = {"type": "string"}
UNION = {"type": ["string", "null"]}

ACCEPTED = {
    "cache warming": {"max_tokens": 0},
    "the most output": {"max_tokens": 128_000},
    "input plus output above the window": history(user(text("x" * 799_000))) | {"model": OLD_HAIKU},
    "one role twice": history(HI, HI, assistant(text()), assistant(text()), HI),
    "results in any order": history(HI, assistant(use(), use("b")), user(result("b"), result())),
    "results over two messages": history(
        HI, assistant(use(), use("b")), user(result()), user(result("b"), text())
    ),
    "prefill on an old model": history(HI, assistant(text())) | {"model": OLD_HAIKU},
    "a user's document": history(user(DOCUMENT)),
    "system messages": history(HI, SYSTEM, assistant(text()), HI, SYSTEM),
    "adaptive thinking": {"thinking": {"type": "adaptive"}, "output_config": {"effort": "max"}},
    "a thinking budget": {"model": OLD_HAIKU, "thinking": BUDGET},
    "a forced tool": {"model": HAIKU, "tools": [tool()], "tool_choice": {"type": "any"}},
    "a built-in tool": {"tools": [{"type": "bash_20250124", "name": "bash"}]},
    "bounds when not strict": {"tools": [tool(input_schema=closed(a={"minimum": 1}))]},
    "a strict schema": strict(
        closed(minimum={"$ref": "#/$defs/n"}, b={"type": "array", "minItems": 1, "items": STRING})
        | {"$defs": {"n": {"anyOf": [STRING, {"type": "null"}]}}}
    ),
    "odd keywords before 5.6": strict(closed(a={"nullable": True})) | {"model": HAIKU},
    "four markers": history(user(*[text(cache_control=MARK)] * 4)) | {"cache_control": MARK},
    "an hour before five minutes": {"system": [text(cache_control=HOUR)], "cache_control": MARK},
    "a large image": history(user(image(8000))),
    "many small images": history(user(*[image(2000)] * 101)),
}

REFUSED = {
    "no model": ({"model": None}, "model: Field required"),
    "no max_tokens": ({"max_tokens": None}, "max_tokens: Field required"),
    "no messages field": ({"messages": None}, "messages: Field required"),
    "no messages": (history(), "messages: List should have at least 1"),
    "too much output": ({"max_tokens": 128_001}, "128001 > 128000"),
    "max_tokens as text": ({"max_tokens": "5"}, "max_tokens: Input should be"),
    "temperature": ({"temperature": 1}, "temperature: Extra inputs"),
    "a beta field without its header": ({"context_management": {}}, "Extra inputs"),
    "an unknown role": (history({"role": "tool", "content": "x"}), "messages.0.role"),
    "a message that is not an object": (history("Hello"), "messages.0: Input should be"),
    "an unknown block": (history(user({"type": "video"})), "messages.0.content.0"),
    "an unknown field in a block": (history(user(text(extra=None))), "Extra inputs"),
    "an assistant's document": (history(HI, assistant(DOCUMENT), HI), "not permitted"),
    "a user's citations": (history(user(text(citations=[{}]))), "citations"),
    "prefill": (history(HI, assistant(text())), "prefill"),
    "thinking off": ({"thinking": {"type": "disabled"}}, "thinking.type"),
    "a budget on a new model": ({"thinking": BUDGET}, "thinking.type"),
    "adaptive on an old model": (
        {"model": OLD_HAIKU, "thinking": {"type": "adaptive"}},
        "thinking.type",
    ),
    "a small budget": ({"model": OLD_HAIKU, "thinking": BUDGET | {"budget_tokens": 1023}}, "1024"),
    "no budget": ({"model": OLD_HAIKU, "thinking": {"type": "enabled"}}, "budget_tokens"),
    "a budget of all output": (
        {"model": OLD_HAIKU, "thinking": BUDGET, "max_tokens": 1024},
        "less",
    ),
    "thinking off at the top effort": (
        {
            "model": "claude-opus-5",
            "thinking": {"type": "disabled"},
            "output_config": {"effort": "max"},
        },
        "above effort",
    ),
    "effort on an old model": ({"model": OLD_HAIKU, "output_config": {"effort": "low"}}, "effort"),
    "a forced tool": ({"tools": [tool()], "tool_choice": {"type": "any"}}, "forced tool use"),
    "a forced tool with a budget": (
        {"model": OLD_HAIKU, "thinking": BUDGET, "tools": [tool()], "tool_choice": {"type": "any"}},
        "may not be enabled",
    ),
    "forcing an absent tool": (
        {"model": HAIKU, "tools": [tool()], "tool_choice": {"type": "tool", "name": "x"}},
        "not among",
    ),
    "an unanswered call": (history(HI, CALL, HI), "messages.1: `tool_use` ids"),
    "half the answers": (history(HI, assistant(use(), use("b")), user(result())), "after: b"),
    "an answer a turn late": (
        history(
            HI, assistant(use(), use("b")), user(result()), assistant(text()), user(result("b"))
        ),
        "after: b",
    ),
    "text before results": (history(HI, CALL, user(text(), result())), "immediately after"),
    "an orphan result": (history(user(result())), "unexpected `tool_use_id`"),
    "two results": (history(HI, CALL, user(result(), result())), "messages.2.content.1"),
    "one id twice": (history(HI, CALL, user(result()), CALL, user(result())), "unique"),
    "a user's call": (history(user(use())), "not permitted"),
    "an assistant's result": (history(HI, assistant(result()), HI), "not permitted"),
    "a tool name with a dot": ({"tools": [tool("a.b")]}, "tools.0.name"),
    "a long tool name": ({"tools": [tool("a" * 65)]}, "tools.0.name"),
    "no schema": ({"tools": [{"name": "a"}]}, "input_schema: Field required"),
    "a schema of a string": ({"tools": [tool(input_schema=STRING)]}, "'object'"),
    "a union at the top": ({"tools": [tool(input_schema=OBJECT | {"anyOf": []})]}, "at the top"),
    "a renamed built-in": ({"tools": [{"type": "bash_20250124", "name": "sh"}]}, "'bash'"),
    "a built-in with a schema": ({"tools": [tool(type="bash_20250124")]}, "takes no"),
    "one name twice": ({"tools": [tool(), tool()]}, "unique"),
    "an open object": (strict(closed(a=OBJECT)), "additionalProperties"),
    "an open output": (
        {"output_config": {"format": {"type": "json_schema", "schema": OBJECT}}},
        "output_config.format.schema",
    ),
    "recursion": (strict(closed(a={"$ref": "#"})), "recursive"),
    "an external reference": (strict(closed(a={"$ref": "other.json"})), "inside the schema"),
    "oneOf": (strict(closed(a={"oneOf": []})) | {"model": HAIKU}, "`oneOf`"),
    "a bound": (strict(closed(a={"items": {"minimum": 1}})), "`minimum`"),
    "anyOf beside type": (strict(closed(a=STRING | {"anyOf": []})), "beside"),
    "two items at least": (strict(closed(a={"minItems": 2})), "0 or 1"),
    "look-ahead": (strict(closed(a={"pattern": "a(?=b)"})), "look-around"),
    "nullable": (strict(closed(a={"nullable": True})), "`nullable`"),
    "21 strict tools": (
        {"tools": [tool(f"t{n}", strict=True, input_schema=closed()) for n in range(21)]},
        "at most 20",
    ),
    "25 optional parameters": (strict(closed(**{f"p{n}": STRING for n in range(25)})), "optional"),
    "17 unions": (strict(closed(**{f"p{n}": UNION for n in range(17)})), "union-typed"),
    "blank text": (history(user(text(" \n"))), "non-whitespace"),
    "blank system text": ({"system": [text("")]}, "system.0"),
    "blank text in a result": (history(HI, CALL, user(result(content=[text("")]))), "content.0"),
    "an empty message": (history(HI, assistant(), HI), "messages.1.content"),
    "an empty error": (history(HI, CALL, user(result(is_error=True, content=""))), "be empty"),
    "status with is_error": (
        history(HI, CALL, user(result(is_error=False, status="completed"))),
        "together",
    ),
    "a lone surrogate": (history(user(text("\ud83d"))), "not valid JSON"),
    "a system message first": (history(SYSTEM, HI), "must follow a user turn"),
    "a system message between users": (history(HI, SYSTEM, HI), "must follow a user turn"),
    "a system message on an old model": (history(HI, SYSTEM) | {"model": OLD_HAIKU}, "the role"),
    "five markers": (
        history(user(*[text(cache_control=MARK)] * 4, text())) | {"cache_control": MARK},
        "Found 5",
    ),
    "an hour after five minutes": (
        {"system": [text(cache_control=MARK)], "cache_control": HOUR},
        "must not come after",
    ),
    "two lifetimes on the last block": (
        history(user(text(cache_control=HOUR))) | {"cache_control": MARK},
        "differs",
    ),
    "a marker on thinking": (
        history(
            HI,
            assistant({"type": "thinking", "thinking": "", "signature": "", "cache_control": MARK}),
            HI,
        ),
        "cache_control: Extra inputs",
    ),
    "a long prompt": (history(user(text("x" * 801_000))) | {"model": OLD_HAIKU}, "is too long"),
    "a huge image": (history(user(image(8001))), "image_dimensions_too_large"),
    "many large images": (history(user(*[image(2001)] * 21)), "2000 pixels"),
    "too many images": (history(user(*[image()] * 101)) | {"model": OLD_HAIKU}, "at most 100"),
    "a mislabelled image": (history(user(image(media_type="image/gif"))), "media type"),
    "a mislabelled image in a result": (
        history(HI, CALL, user(result(content=[image(media_type="image/jpeg")]))),
        "media type",
    ),
}


@pytest.fixture(scope="module")
def claude():
    with serve(lambda _: say("Accepted")) as claude:
        yield claude


@pytest.fixture(scope="module")
def http(claude):
    with httpx.Client(base_url=claude.url) as http:
        yield http


@pytest.fixture
def post(claude, http):
    def post(changes=None, headers=None, content=None, path="/v1/messages"):
        body = {"model": "claude-sonnet-5-6", "max_tokens": 2000, "messages": [HI]} | (
            changes or {}
        )
        sent = {"x-api-key": claude.api_key, "anthropic-version": "2026-10-21"} | (headers or {})
        return http.post(
            path,
            content=content or json.dumps({k: v for k, v in body.items() if v is not None}),
            headers={name: value for name, value in sent.items() if value is not None},
        )

    return post


@pytest.mark.parametrize("case", ACCEPTED)
def test_accepts(post, case):
    response = post(ACCEPTED[case])
    assert response.status_code == 200, response.text


@pytest.mark.parametrize("case", REFUSED)
def test_refuses(claude, post, case):
    changes, words = REFUSED[case]
    accepted = len(claude.requests)
    response = post(changes)
    body = response.json()

    assert (response.status_code, body["error"]["type"]) == (400, "invalid_request_error")
    assert words in response.text
    assert body["request_id"] == response.headers["request-id"]
    assert claude.refused[-1].message == body["error"]["message"]
    assert len(claude.requests) == accepted


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"x-api-key": None}, 401),
        ({"x-api-key": "wrong"}, 401),
        ({"x-api-key": None, "authorization": "Bearer wrong"}, 401),
        ({"anthropic-version": None}, 400),
        ({"anthropic-beta": "inline-tools-2026-09-15,invented-2026-01-01"}, 400),
        ({"anthropic-beta": "inline-tools-2026-09-15"}, 200),
    ],
)
def test_checks_headers(post, headers, status):
    assert post(headers=headers).status_code == status


def test_says_so_when_it_cannot_simulate_a_beta(post):
    response = post({"compaction": {}}, {"anthropic-beta": "compact-2026-09-04"})
    assert "cannot simulate" in response.json()["error"]["message"]


def test_unknown_and_retired_models_and_unknown_paths_are_not_found(post):
    assert post({"model": "claude-invented"}).json()["error"]["type"] == "not_found_error"
    assert post({"model": "claude-sonnet-4-5"}).status_code == 404
    assert post(path="/v1/v1/messages").json()["error"]["type"] == "not_found_error"


@pytest.mark.parametrize("content", [b"{", b"[]", b"\xff", b'{"max_tokens": NaN}'])
def test_a_body_must_be_a_json_object(post, content):
    assert "JSON" in post(content=content).json()["error"]["message"]


def test_size_is_limited(post):
    assert post(content=bytes(32 * 1024 * 1024 + 1)).status_code == 413
    assert "10 MB" in post(history(user(image(padding=8_000_000)))).text
