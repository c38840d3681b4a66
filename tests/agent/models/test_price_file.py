from dataclasses import replace

import pytest

from bot.agent.models.price_file import read_price_list
from bot.agent.models.prices import KNOWN, spec_for
from bot.domain.events import Usage
from bot.errors import UsageError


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
