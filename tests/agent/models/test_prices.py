import math
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.agent.models.prices import KNOWN, read_price_list, spec_for
from bot.domain.events import Usage
from bot.errors import UsageError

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


@pytest.fixture
def read(tmp_path):
    def read(text, encoding="utf-8"):
        (tmp_path / "prices.yml").write_bytes(text.encode(encoding))
        return read_price_list(tmp_path / "prices.yml")

    return read


def test_no_file_or_an_empty_one_leaves_the_table(read, tmp_path):
    for prices in (read_price_list(tmp_path / "none.yml"), read("# nothing yet\n")):
        assert prices.spec_for("claude-opus-5") == KNOWN["claude-opus-5"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_an_override_changes_only_what_it_names(read, encoding):
    prices = read("Claude-Opus-5:\r\n  input: 4.5\r\n", encoding)
    assert prices.spec_for("claude-opus-5@20260101") == replace(KNOWN["claude-opus-5"], input=4.5)
    assert prices.spec_for("claude-sonnet-5") == KNOWN["claude-sonnet-5"]
    assert prices.spec_for("llama") == spec_for("llama")


def test_an_exact_id_wins_and_a_written_price_takes_no_premium(read):
    prices = read("claude-opus-5: {input: 1}\neu.anthropic.claude-opus-5-v1:0: {input: 2}")
    found = prices.spec_for("eu.anthropic.claude-opus-5-v1:0", regional=True)
    assert (found.input, found.output) == (2, pytest.approx(27.5))


def test_a_deployment_can_be_like_a_known_model(read):
    assert read("ours: {like: claude-haiku-4-5}").spec_for("ours") == KNOWN["claude-haiku-4-5"]


def test_a_new_model_gets_no_discount_that_was_not_written(read):
    found = read("qwen: {input: 2, output: 6, max_output: 8192}").spec_for("qwen")
    assert (found.cache_read, found.cache_write, found.max_output) == (2, 2.5, 8192)
    assert not found.is_guess


def test_a_model_is_free_if_the_operator_says_so(read):
    free = read("qwen: {input: 0, output: 0}").spec_for("qwen")
    assert free.cost(Usage(input=9, output=9, cache_read=9, cache_write=9)) == 0
    assert free.affordable_tokens(1, 100_000) == free.max_output


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("qwen:\n  input: 1", "line 1: qwen is not in the table, so give `input` and `output`"),
        ("qwen:\n  input:\n  output: 1", "line 2: `input: ` of qwen: .*number"),
        ("qwen:\n  input: 1\n  output: 1,5", "line 3: `output: 1,5` of qwen: .*number"),
        ("qwen: {input: -1, output: 1}", "`input: -1`.*per million"),
        ("qwen: {input: 3e-6, output: 1}", "`input: 3e-6`.*per million"),
        ("qwen: {input: nan, output: 1}", "finite"),
        ("qwen: {input: 0, output: 0, max_output: 512}", "`max_output: 512`.*1000"),
        ("qwen: {input: [1], output: 1}", "`input` of qwen"),
        ("qwen: {inptu: 1}", "the keys are like, input, output"),
        ("qwen: {like: sonnet}", "choose one of claude-"),
        ("claude-opus-5: {input: 1}\nclaude-opus-5: {input: 2}", "line 2: .* is set twice"),
        ("qwen:\n  input:\xa01\n  output: 1", "line 2: .*no-break space"),
        pytest.param("qwen: " + "[" * 2000, "nested too deeply", id="deep"),
        ("qwen: 3", "line 1: expected prices"),
        ("- qwen", "line 1: expected a model's name"),
        ("qwen:\n\tinput: 1", "line 2: not valid YAML"),
    ],
)
def test_a_mistake_is_named_with_its_line(read, text, words):
    with pytest.raises(UsageError, match=rf"prices\.yml.*{words}"):
        read(text)
