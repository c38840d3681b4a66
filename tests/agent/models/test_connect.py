"""Tests of building the operator's models from the settings."""

import subprocess
import sys

import pytest
from structlog.testing import capture_logs

import standins.openai
from bot.agent.models.connect import open_models
from bot.errors import UsageError
from bot.settings import Settings
from standins.claude import say
from standins.openai import LLAMA_CPP

pytestmark = pytest.mark.anyio

HELLO = [{"role": "user", "content": "Hello"}]
LOCAL = {"model_provider": "openai", "OPENAI_BASE_URL": "http://127.0.0.1:9/v1", "model": "small"}


async def test_each_model_is_asked_by_its_own_name_and_billed_at_its_own_price(tmp_path):
    prices = "qwen3:8b: {input: 0, output: 0}\nOrg/Large: {input: 3, output: 9}\n"
    (tmp_path / "prices.yml").write_text(prices)
    names = {"model": "qwen3:8b", "review_model": "Org/Large", "attempt_model": "unlisted"}
    script = [say("Hi").using(input=1_000_000, output=1_000_000)] * 3
    with standins.openai.serve(script, server=LLAMA_CPP) as chat, capture_logs() as logged:
        settings = Settings(data_dir=tmp_path, **LOCAL | names | {"OPENAI_BASE_URL": chat.url})
        async with open_models(settings) as models:
            asked = (models.main, models.reviewer, models.stronger)
            costs = [(await model.reply("", [], HELLO, max_tokens=99)).cost_usd for model in asked]

    assert [request["model"] for request in chat.requests] == list(names.values())
    assert costs == [0, 12, 90]
    assert [(line["event"], line["model"]) for line in logged] == [
        ("model_price_unknown", "unlisted")
    ]


async def test_every_model_has_the_fallback_and_an_unnamed_one_is_none(tmp_path):
    settings = Settings(data_dir=tmp_path, review_model="b", fallback_model="c", **LOCAL)
    async with open_models(settings) as models:
        assert (models.main.fallback.name, models.reviewer.fallback.name) == ("c", "c")
        assert models.stronger is None


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ({"model": "gpt-5.6"}, "OPENAI_API_KEY is not set.*OPENAI_BASE_URL"),
        ({"OPENAI_API_KEY": "dummy"}, "REPROBOT_MODEL is not set"),
        (LOCAL | {"OPENAI_API_KEY": "sk-…"}, "OPENAI_API_KEY .* Copy it again"),
        (LOCAL | {"OPENAI_BASE_URL": "http://localhost:port"}, "OPENAI_BASE_URL is not a URL"),
    ],
)
async def test_a_bad_setting_is_named(tmp_path, given, words):
    with pytest.raises(UsageError, match=words):
        async with open_models(Settings(data_dir=tmp_path, **{"model_provider": "openai"} | given)):
            pass


async def test_a_missing_extra_is_named_with_its_command(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "openai", None)
    with pytest.raises(UsageError, match=r"uv tool install '\.\[openai\]'"):
        async with open_models(Settings(data_dir=tmp_path, **LOCAL)):
            pass


def test_the_key_is_masked(tmp_path):
    redact = Settings(data_dir=tmp_path, OPENAI_API_KEY="a-local-servers-key").redactor()
    assert "a-local-servers-key" not in redact("It is a-local-servers-key.")


def test_no_sdk_is_imported_before_a_model_is_opened():
    code = "import sys, bot.agent.models.connect; print({'openai', 'anthropic'} & {*sys.modules})"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
