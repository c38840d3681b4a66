"""The SDK's real cloud clients against the stand-in, with credentials that are always given."""

import base64
import copy
import io
import json
import os
import sys
from contextlib import AsyncExitStack
from unittest.mock import AsyncMock

import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa
from PIL import Image
from starlette.requests import Request
from starlette.responses import JSONResponse, Response

import standins.server
from bot.agent.models.base import ContextFull, ModelError, ModelUnavailable
from bot.agent.models.claude import connect
from bot.agent.models.connect import open_models
from bot.agent.models.prices import read_price_list
from bot.cli.wiring import make_provider
from bot.errors import UsageError
from bot.settings import Settings
from sandbox import Network
from standins.claude import call, error, say
from standins.claude.front import API_KEY, UNSCOPED_KEY, WORKSPACE
from standins.claude.other_fronts import Bedrock, Foundry, Vertex, _frame

pytestmark = pytest.mark.anyio

SYSTEM = "Fix the bug. " * 300
TOOLS = [{"name": "bash", "input_schema": {"type": "object"}}]
HELLO = [{"role": "user", "content": "Hello"}]
BEDROCK = {
    "REPROBOT_MODEL_PROVIDER": "bedrock",
    "REPROBOT_MODEL": "global.anthropic.claude-sonnet-5-6",
    "ANTHROPIC_BEDROCK_BASE_URL": "URL/bedrock",
    "AWS_REGION": Bedrock.region,
}
PLACES = {
    "bedrock": BEDROCK | {"AWS_BEARER_TOKEN_BEDROCK": Bedrock.bearer_token},
    "signed": BEDROCK
    | {
        "AWS_ACCESS_KEY_ID": Bedrock.access_key,
        "AWS_SECRET_ACCESS_KEY": Bedrock.secret_key,
        "AWS_SESSION_TOKEN": Bedrock.session_token,
    },
    "vertex": {
        "REPROBOT_MODEL_PROVIDER": "vertex",
        "ANTHROPIC_VERTEX_BASE_URL": "URL/vertex/v1",
        "CLOUD_ML_REGION": "global",
        "ANTHROPIC_VERTEX_PROJECT_ID": Vertex.project,
        "REPROBOT_VERTEX_ACCESS_TOKEN": Vertex.access_token,
    },
    "foundry": {
        "REPROBOT_MODEL_PROVIDER": "foundry",
        "ANTHROPIC_FOUNDRY_BASE_URL": "URL/foundry/anthropic",
        "ANTHROPIC_FOUNDRY_API_KEY": Foundry.key,
    },
    "unscoped": {"ANTHROPIC_BASE_URL": "URL/", "ANTHROPIC_API_KEY": UNSCOPED_KEY},
    "imitation": {"ANTHROPIC_BASE_URL": "URL/imitation", "ANTHROPIC_API_KEY": API_KEY},
}
SECRETS = {
    name: value
    for place in PLACES.values()
    for name, value in place.items()
    if "KEY" in name or "TOKEN" in name
}


@pytest.fixture(autouse=True)
def no_real_cloud(monkeypatch, tmp_path):
    for name in list(os.environ):
        if name.startswith(("AWS_", "GOOGLE_", "CLOUD_ML_", "CLOUDSDK_", "AZURE_")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("REPROBOT_DATA_DIR", str(tmp_path))
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("NO_GCE_CHECK", "true")


@pytest.fixture
async def at(api, tmp_path):
    """Return a function that connects to one of `PLACES`.

    The settings come from `.env`, where no SDK would find them by itself.
    """
    async with AsyncExitStack() as stack:

        def at(place, **changes):
            lines = (f"{name}={value}\n" for name, value in (PLACES[place] | changes).items())
            (tmp_path / ".env").write_text("".join(lines).replace("=URL/", f"={api.url}/"))
            price_list = read_price_list(tmp_path / "prices.yml")
            claude = connect(Settings.load(), "model", price_list, None)
            stack.push_async_callback(claude.close)
            return claude

        yield at


async def ask(claude, messages=HELLO):
    return await claude.reply(SYSTEM, TOOLS, messages, max_tokens=64_000)


@pytest.mark.parametrize("place", ["bedrock", "signed", "vertex", "foundry"])
async def test_a_conversation_replays_and_is_read_from_the_cache(api, at, place, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "a-key-for-another-place")
    api.script = lambda _: call("bash", command="echo é😀")
    claude, messages, usages = at(place), [{"role": "user", "content": place}], []
    for _ in range(5):
        before = copy.deepcopy(messages)
        reply = await ask(claude, messages)
        assert messages == before
        usages.append(reply.usage)
        result = {"type": "tool_result", "tool_use_id": reply.content[-1]["id"], "content": "ok"}
        messages += [
            {"role": "assistant", "content": list(reply.content)},
            {"role": "user", "content": [result]},
        ]

    assert not api.refused
    assert reply.content[-1]["input"] == {"command": "echo é😀"}
    assert api.requests[-1]["output_config"] == {"effort": "high"}
    sizes = [usage.input + usage.cache_read + usage.cache_write for usage in usages]
    assert [usage.cache_read for usage in usages[1:]] == sizes[:-1]


@pytest.mark.parametrize(
    ("place", "model", "region", "usd"),
    [
        ("bedrock", "global.anthropic.claude-sonnet-5-6", "", 2),
        ("signed", "us.anthropic.claude-haiku-4-5-20251001-v1:0", "", 1.1),
        ("vertex", "claude-haiku-4-5@20251001", "global", 1),
        ("vertex", "claude-opus-5-6", "us-east5", 4.4),
    ],
)
async def test_a_clouds_id_is_priced_as_its_model(api, at, place, model, region, usd):
    api.script = [say("Hello").using(input=1_000_000)]
    reply = await ask(at(place, REPROBOT_MODEL=model, CLOUD_ML_REGION=region))
    assert reply.cost_usd == pytest.approx(usd)
    assert not api.refused


async def test_the_operators_price_is_the_one_billed(api, at, tmp_path):
    (tmp_path / "prices.yml").write_text("claude-sonnet-5-6:\n  input: 7\n")
    api.script = [say("Hello").using(input=1_000_000)]
    assert (await ask(at("bedrock"))).cost_usd == pytest.approx(7)


async def test_an_arn_is_signed_and_its_account_is_not_published(api, at):
    model = "us.anthropic.claude-opus-5-6"
    arn = f"arn:aws:bedrock:us-east-1:123456789012:inference-profile/{model}"
    api.script = [error(403, f"arn:aws:iam::123456789012:user/ci may not invoke {arn}")]
    claude = at("signed", REPROBOT_MODEL=arn)
    with pytest.raises(ModelError, match="user/ci may not invoke") as raised:
        await ask(claude)
    assert claude.name == model
    assert "123456789012" not in str(raised.value)


@pytest.mark.parametrize(
    ("place", "name", "words"),
    [
        ("bedrock", "AWS_BEARER_TOKEN_BEDROCK", r"is invalid \(request .*AWS credentials"),
        ("signed", "AWS_SECRET_ACCESS_KEY", r"does not match.*security-token:\[the API key\]"),
        ("signed", "AWS_REGION", "does not match"),
        ("bedrock", "REPROBOT_MODEL", "identifier is invalid.*Check REPROBOT_MODEL"),
        ("vertex", "REPROBOT_VERTEX_ACCESS_TOKEN", "6: Request had invalid.*GOOGLE_APPLICATION"),
        ("vertex", "ANTHROPIC_VERTEX_PROJECT_ID", "denied on project.*Vertex AI User"),
        ("foundry", "ANTHROPIC_FOUNDRY_API_KEY", "Set ANTHROPIC_FOUNDRY_API_KEY"),
    ],
)
async def test_a_wrong_setting_gets_that_clouds_advice(at, place, name, words):
    with pytest.raises(ModelError, match=words):
        await ask(at(place, **{name: "mistaken"}))


@pytest.mark.parametrize("place", ["bedrock", "vertex"])
async def test_throttling_is_transient(api, at, place):
    api.script = [error(429)]
    with pytest.raises(ModelUnavailable, match="429"):
        await ask(at(place))


async def test_a_key_that_has_no_workspace_works_once_one_is_named(at):
    for wrong in ("", "wrkspc_01Another"):
        with pytest.raises(ModelError, match="Set ANTHROPIC_WORKSPACE_ID"):
            await ask(at("unscoped", ANTHROPIC_WORKSPACE_ID=wrong))
    claude = at("unscoped", ANTHROPIC_WORKSPACE_ID=f'" {WORKSPACE} "')
    assert (await ask(claude)).stop_reason == "end_turn"


async def test_the_operators_effort_retries_and_fallback_are_used(api, at):
    settings = {"REPROBOT_EFFORT": "medium", "REPROBOT_RETRY_MINUTES": "3"}
    at("vertex", REPROBOT_FALLBACK_MODEL="claude-opus-4-8", **settings)
    api.script = lambda _: say("Hello").using(input=1_000_000)
    async with open_models(Settings.load()) as models:
        claude = models.main
        costs = [(await ask(model)).cost_usd for model in (claude, claude.fallback)]

    assert costs == pytest.approx([2, 5])
    assert [request["output_config"] for request in api.requests] == [{"effort": "medium"}] * 2
    assert claude.retry.minutes == claude.fallback.retry.minutes == 3


async def test_each_model_on_bedrock_is_checked_and_priced_by_its_own_id(at):
    at("bedrock", REPROBOT_REVIEW_MODEL="us.anthropic.claude-opus-5-6")
    async with open_models(Settings.load()) as models:
        assert models.reviewer.spec.input == pytest.approx(4.4)
    at("bedrock", REPROBOT_ATTEMPT_MODEL="claude-opus-5-6")
    with pytest.raises(UsageError, match="Set REPROBOT_ATTEMPT_MODEL to an id"):
        async with open_models(Settings.load()):
            pass


async def test_images_are_left_out_for_a_model_that_takes_none(api, at):
    api.script = [error(500, "image input is not supported - hint: provide the mmproj"), say("Hi")]
    png = io.BytesIO()
    Image.new("RGB", (8, 8)).save(png, "PNG")
    data = base64.b64encode(png.getvalue()).decode()
    image = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": data}}
    claude = at("foundry")
    await ask(claude, [{"role": "user", "content": [image]}])

    assert "An image is left out" in api.requests[1]["messages"][0]["content"][0]["text"]
    assert claude.refused_features() == ["images"]


async def test_thinking_is_dropped_if_it_is_refused_but_not_for_a_bad_block(api, at):
    claude = at("imitation", REPROBOT_MODEL="claude-opus-4-8")
    assert (await ask(claude)).content[0]["type"] == "text"

    api.script = [error(400, "messages.1.content.0: Invalid `signature` in `thinking` block")]
    with pytest.raises(ModelError, match="Invalid `signature`"):
        await ask(at("foundry", REPROBOT_MODEL="claude-opus-4-8"))


async def test_a_broken_stream_of_frames_is_transient_and_has_its_cost(api, at):
    claude = at("bedrock")
    for fault, words in [("error_event", "Overloaded"), ("ends_early", "early"), ("dropped", "")]:
        api.script = [call("bash", command="x" * 400).using(input=500).broken(fault)]
        with pytest.raises(ModelUnavailable, match=rf"{words} \(request ") as raised:
            await ask(claude)
        assert raised.value.usage.input == 500


async def test_what_bedrock_says_after_200_is_understood(at):
    frame = _frame({"type": "error", "error": {"message": "Input is too long."}})
    stream = Response(frame, media_type=Bedrock.media_type)
    with standins.server.serve(stream) as url:
        claude = at("bedrock", ANTHROPIC_BEDROCK_BASE_URL=url)
        with pytest.raises(ContextFull):
            await ask(claude)
        stream.body = frame.replace(b"long", b"lung")
        assert "malformed event" in (await ask(claude)).fault


async def test_a_conversation_too_large_for_bedrock_is_a_full_context(api, at):
    claude = at("bedrock", REPROBOT_MODEL="us.anthropic.claude-haiku-4-5-20251001-v1:0")
    with pytest.raises(ContextFull, match="Input is too long"):
        await ask(claude, [{"role": "user", "content": "x" * 900_000}])
    with pytest.raises(ContextFull, match="accepts 20 MB"):
        await ask(claude, [{"role": "user", "content": "x" * 20_000_000}])
    assert len(api.refused) == 1


async def test_an_aws_profile_gives_the_region_and_the_keys(at, tmp_path, monkeypatch):
    (tmp_path / ".aws").mkdir()
    (tmp_path / ".aws/config").write_text(
        f"[profile bot]\nregion={Bedrock.region}\naws_access_key_id={Bedrock.access_key}\n"
        f"aws_secret_access_key={Bedrock.secret_key}\naws_session_token={Bedrock.session_token}\n"
        "[profile half]\naws_access_key_id=only-this\n"
    )
    monkeypatch.setenv("AWS_BEARER_TOKEN_BEDROCK", "")
    claude = at("bedrock", AWS_BEARER_TOKEN_BEDROCK="", AWS_REGION="", AWS_PROFILE="bot")
    assert (await ask(claude)).stop_reason == "end_turn"
    with pytest.raises(ModelError, match=r"could not get credentials.*PartialCredentials"):
        await ask(at("bedrock", AWS_BEARER_TOKEN_BEDROCK="", AWS_PROFILE="half"))


async def test_a_google_key_file_is_exchanged_for_a_token(at, tmp_path):
    key = rsa.generate_private_key(65537, 2048).private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    answers = [
        JSONResponse({"error": "invalid_grant"}, 400),
        JSONResponse({"access_token": Vertex.access_token, "expires_in": 3600}),
    ]
    scopes = []

    async def tokens(scope, receive, send):
        if scope["type"] == "http":
            form = (await Request(scope, receive).body()).decode()
            scopes.append(json.loads(base64.urlsafe_b64decode(form.split(".")[1] + "=="))["scope"])
            await answers.pop(0)(scope, receive, send)

    with standins.server.serve(tokens) as url:
        account = {"type": "service_account", "client_email": "bot@example.org", "token_uri": url}
        file = tmp_path / "key.json"
        file.write_text(json.dumps(account | {"private_key": key.decode(), "project_id": "other"}))
        claude = at("vertex", REPROBOT_VERTEX_ACCESS_TOKEN="", GOOGLE_APPLICATION_CREDENTIALS=file)
        with pytest.raises(ModelError, match=r"could not get credentials.*RefreshError"):
            await ask(claude)
        assert [(await ask(claude)).stop_reason for _ in range(2)] == ["end_turn"] * 2
    assert scopes == ["https://www.googleapis.com/auth/cloud-platform"] * 2


async def test_a_token_service_that_is_down_is_transient(at, monkeypatch):
    from botocore.exceptions import EndpointConnectionError
    from google.auth.exceptions import RefreshError, TransportError

    for place, failure in [
        ("vertex", TransportError("reset")),
        ("vertex", RefreshError("503", retryable=True)),
        ("signed", EndpointConnectionError(endpoint_url="sts")),
    ]:
        claude = at(place)
        monkeypatch.setattr(claude._endpoint.client, "post", AsyncMock(side_effect=failure))
        with pytest.raises(ModelUnavailable, match="could not get credentials"):
            await ask(claude)


async def test_what_an_imitation_refuses_is_dropped_once_and_for_all(api, at):
    claude = at("imitation")
    with_cache = claude.affordable_tokens(0.5, 100_000)
    replies = [await ask(claude) for _ in range(2)]
    assert [reply.content[-1]["text"] for reply in replies] == ["Hello"] * 2
    assert [refusal.message.partition(":")[0] for refusal in api.refused] == [
        "anthropic-version",
        "cache_control",
        "output_config",
        "content.cache_control",
    ]
    assert replies[1].usage.input > 900
    assert claude.affordable_tokens(0.5, 100_000) == pytest.approx(30_000, abs=1)
    assert with_cache > 40_000


async def test_a_refusal_that_dropping_does_not_fix_costs_later_calls_nothing(api, at):
    api.script = lambda _: error(400, "output_config, cache_control and anthropic-version")
    claude = at("foundry")
    with pytest.raises(ModelError, match="answered 400"):
        await ask(claude)
    assert len(api.requests) == 5
    api.script = [say("Hello")]
    await ask(claude)
    assert {"cache_control", "output_config"} <= set(api.requests[-1])


async def test_a_server_that_counts_no_tokens_is_not_free(at):
    events = [
        {"type": "message_start", "message": {"usage": {"input_tokens": 0}}},
        {"type": "content_block_start", "index": 0, "content_block": {"type": "text"}},
        {"type": "content_block_delta", "index": 0, "delta": {"text": "x" * 300}},
        {"type": "message_delta", "delta": {"stop_reason": "end_turn"}},
    ]
    stream = Response(Foundry().encode(events), media_type="text/event-stream")
    with standins.server.serve(stream) as url:
        claude = at("imitation", ANTHROPIC_BASE_URL=url)
        reply = await ask(claude)
    assert reply.usage.input > len(SYSTEM) / 4
    assert reply.usage.output == 100
    assert claude.affordable_tokens(0.5, 100_000) == pytest.approx(30_000, abs=1)


@pytest.mark.parametrize(
    ("place", "changes", "words"),
    [
        ("bedrock", {"REPROBOT_MODEL": ""}, "such as global.anthropic.claude-sonnet-5-6"),
        ("bedrock", {"AWS_REGION": ""}, "AWS_REGION is not set"),
        ("bedrock", {"AWS_REGION": "US East (Ohio)"}, "AWS_REGION is 'US East"),
        ("bedrock", {"REPROBOT_MODEL_PROVIDER": "aws"}, "REPROBOT_MODEL_PROVIDER: .*'bedrock'"),
        ("signed", {"AWS_SECRET_ACCESS_KEY": ""}, "AWS_SECRET_ACCESS_KEY is not set"),
        ("signed", {"AWS_SESSION_TOKEN": "“quoted”"}, "AWS_SESSION_TOKEN is empty or holds"),
        ("vertex", {"CLOUD_ML_REGION": ""}, "CLOUD_ML_REGION is not set"),
        ("vertex", {"ANTHROPIC_VERTEX_PROJECT_ID": ""}, "ANTHROPIC_VERTEX_PROJECT_ID is not set"),
        (
            "vertex",
            {"REPROBOT_VERTEX_ACCESS_TOKEN": "", "GOOGLE_APPLICATION_CREDENTIALS": "~/.env"},
            "not a usable key file",
        ),
        ("unscoped", {"ANTHROPIC_WORKSPACE_ID": "Default"}, "begins with wrkspc_"),
        ("foundry", {"ANTHROPIC_FOUNDRY_BASE_URL": ""}, "ANTHROPIC_FOUNDRY_RESOURCE is not set"),
        ("foundry", {"ANTHROPIC_FOUNDRY_API_KEY": ""}, "ANTHROPIC_FOUNDRY_API_KEY is not set"),
    ],
)
async def test_a_setting_that_cannot_work_is_named_at_the_start(at, place, changes, words):
    with pytest.raises(UsageError, match=words):
        at(place, **changes)


@pytest.mark.parametrize(
    ("place", "module"), [("bedrock", "boto3"), ("vertex", "google.auth.transport.requests")]
)
async def test_a_missing_extra_is_named(at, monkeypatch, place, module):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(UsageError, match=rf"reprobot\[{place}\]"):
        at(place)


async def test_cloud_secrets_are_redacted_and_reach_no_sandbox(monkeypatch):
    for name, value in SECRETS.items():
        monkeypatch.setenv(name, value)
    settings = Settings.load()
    assert set(settings.redactor()(" ".join(SECRETS.values())).split()) == {"[redacted]"}
    async with make_provider(settings, "unconfined").start(Network()) as sandbox:
        seen = (await sandbox.run("env", timeout=30)).output
    assert "PATH=" in seen
    assert [name for name, value in SECRETS.items() if value in seen] == []
