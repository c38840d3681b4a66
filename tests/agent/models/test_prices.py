import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.agent.models.prices import KNOWN, spec_for
from bot.domain.events import Usage

MILLION = 1_000_000


@pytest.mark.parametrize(
    ("kind", "usd"), [("input", 2), ("output", 10), ("cache_read", 0.10), ("cache_write", 2.50)]
)
def test_each_kind_of_token_has_its_own_rate(kind, usd):
    assert spec_for("claude-sonnet-5-6").cost(Usage(**{kind: MILLION})) == pytest.approx(usd)


def test_a_long_prompt_makes_the_whole_haiku_request_cost_five_times_as_much():
    haiku = spec_for("claude-haiku-5-5")
    at_limit = Usage(input=10_000, cache_read=80_000, cache_write=10_000, output=50_000)
    past_it = at_limit.model_copy(update={"cache_read": 80_001})
    assert haiku.cost(at_limit) == pytest.approx(0.001 + 0.0008 + 0.00125 + 0.025)
    assert haiku.cost(past_it) == pytest.approx(5 * haiku.cost(at_limit), rel=1e-5)


@pytest.mark.parametrize(
    "name",
    [
        "claude-haiku-4-5-20251001",
        "claude-haiku-4-5@20251001",
        "anthropic/claude-haiku-4-5",
        "anthropic.claude-haiku-4-5-v1",
        "us-gov.anthropic.claude-haiku-4-5-20251001-v1:0",
        "arn:aws:bedrock:eu-west-1:1:inference-profile/eu.anthropic.claude-haiku-4-5-20251001-v1:0",
    ],
)
def test_a_dated_name_or_a_clouds_id_is_the_same_model(name):
    assert spec_for(name) == spec_for("claude-haiku-4-5")


@pytest.mark.parametrize("name", ["", "llama", "claude-sonnet-5-7", "claude-haiku-5-5-turbo"])
@pytest.mark.parametrize("kind", list(Usage.model_fields))
def test_no_known_model_costs_more_than_an_unknown_one(name, kind):
    usage = Usage(**{kind: 200_000})
    assert spec_for(name).cost(usage) == max(known.cost(usage) for known in KNOWN.values())


@pytest.mark.parametrize(
    ("model", "kind", "usd"),
    [
        ("claude-fable-5", "cache_read", 1),
        ("us.anthropic.claude-opus-4-1-20250805-v1:0", "output", 75),
        ("claude-opus-4@20250514", "input", 15),
    ],
)
def test_an_older_and_more_expensive_model_is_billed_in_full(model, kind, usd):
    assert spec_for(model).cost(Usage(**{kind: MILLION})) == pytest.approx(usd)


@pytest.mark.parametrize(
    ("model", "usd", "prompt", "tokens"),
    [
        ("claude-sonnet-5-6", 0.5, 0, 50_000),
        ("claude-sonnet-5-6", 0.5, 100_000, 46_600),
        ("claude-sonnet-5-6", 0.01, 100_000, 0),
        ("claude-sonnet-5-6", -1, 0, 0),
        ("claude-sonnet-5-6", math.inf, 0, 128_000),
        ("claude-haiku-4-5", 100, 0, 64_000),
        ("claude-haiku-5-5", 0.1, 200_000, 31_400),
    ],
)
def test_money_left_after_the_prompt_buys_output(model, usd, prompt, tokens):
    assert spec_for(model).affordable_tokens(usd, prompt) == pytest.approx(tokens, abs=1)


@given(st.sampled_from([*KNOWN, "unknown"]), st.floats(0, 10), st.integers(0, MILLION))
def test_an_affordable_reply_to_a_mostly_cached_prompt_stays_in_budget(model, usd, prompt):
    output = spec_for(model).affordable_tokens(usd, prompt)
    usage = Usage(cache_write=prompt // 10, cache_read=prompt - prompt // 10, output=output)
    assert output == 0 or spec_for(model).cost(usage) <= usd + 1e-9
