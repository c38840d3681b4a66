import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bot.domain.events import WorkSaved
from bot.report import LIMIT
from tests.report.rendering import render
from tests.report.samples import (
    OUTCOME,
    SECRET,
    describe,
    end,
    ended,
    everywhere,
    ran,
    vary,
    with_proof,
)

LONG = "".join(f"line {number:05} of the output\n" for number in range(8_000))


def test_long_outputs_shrink_before_any_command_is_dropped():
    events = [ran("first", "short"), ran("second", LONG), ran("third", "", timed_out=True)]
    result = describe(events=events, log_url="https://bot.example/runs/abc")
    page = render(result.body)
    assert LIMIT - 2_000 < len(result.body) <= LIMIT
    assert page.texts("strong") == ["1. Model", "2. Model", "3. Model"]
    assert "short\n" in page.texts("pre")
    for words in "line 00000", "line 07999", "characters cut", "❌ timed out", "1 failed":
        assert words in page.text()
    assert re.search(r"text of 1 command is shortened to .* See the \[full run log\]", result.body)
    assert result.overflow == ()


def test_then_the_middle_of_the_log_goes():
    result = describe(events=[ran(f"step {n}", "x" * 500) for n in range(1, 601)], local=True)
    first, last = map(int, re.search(r"\(commands (\d+) to (\d+)\) is left", result.body).groups())
    shown = [int(number) for number in re.findall(r"^step (\d+)$", result.body, re.MULTILINE)]
    assert shown == [*range(1, first), *range(last + 1, 601)]
    assert len(shown) > 100
    assert "The whole log is in the run's journal." in result.body
    assert result.overflow == ()


def test_with_no_page_the_whole_log_follows_in_numbered_collapsed_comments():
    assert len(LONG) == 200_000
    result = describe(events=[ran("build", LONG)])
    pages = [render(comment) for comment in result.overflow]
    assert "The whole log follows in 4 comments." in result.body
    assert [page.texts("summary") for page in pages] == [
        [f"Command log, part {number} of 4"] for number in (1, 2, 3, 4)
    ]
    assert "".join(text for page in pages for text in page.texts("pre")) == f"build\n{LONG}"


def test_the_comments_stop_at_a_stated_cap():
    result = describe(events=[ran(f"step {number}", LONG) for number in range(3)])
    assert len(result.overflow) == 5
    assert all(len(comment) <= LIMIT for comment in result.overflow)
    for text in result.body, result.overflow[0]:
        assert "Cut to fit" in text
        assert "at most 5 comments of log. The whole log is in the run's journal." in text


@pytest.mark.parametrize("unit", ["x", "$", "`", "|", "fix#1 ", "[no ci]", "> - a\n", "> " * 60])
def test_it_fits_when_every_field_is_huge(unit):
    value = unit * (9_000 // len(unit))
    outcome, events, task = everywhere(value, times=26)
    outcome = vary(outcome, proof=vary(outcome.proof, command=value[:4_000]))
    events = [*events[-3:], WorkSaved(patch=value.encode() * 9)]
    for markdown in describe(outcome, events, local=True).body, end(outcome, events, task):
        assert len(markdown) <= LIMIT
        assert render(markdown).unclosed == []


@settings(max_examples=10)
@given(
    sizes=st.lists(st.sampled_from([0, 150, 3_000, 14_001, 29_000, 59_000]), max_size=6),
    times=st.integers(1, 4),
    unit=st.sampled_from(["a", "a\n", "fix #1\n", "<!-- reprobot", "````"]),
)
def test_any_log_fits_and_spills_over_exactly_when_it_is_cut(sizes, times, unit):
    result = describe(events=[ran(output=unit * (size // len(unit))) for size in sizes] * times)
    assert all(len(text) <= LIMIT for text in (result.body, *result.overflow))
    assert bool(result.overflow) == ("Cut to fit" in result.body)
    assert len(result.overflow) <= 5


def test_a_summary_that_is_cut_says_so_even_from_inside_a_fence():
    page = render(describe(vary(OUTCOME, summary=f"```\n{LONG}```")).body)
    assert page.texts("em") == ["Cut to fit. The rest is in the run's journal."]


def test_a_secret_is_masked_before_a_cut_could_leave_half_of_it():
    run = f"{SECRET} " * 3_000
    outcome = vary(with_proof(flaky=(run,)), summary=run)
    events = [ran(run, run * 3), WorkSaved(patch=run.encode())]
    result = describe(outcome, events)
    text = "".join([result.body, *result.overflow, end(ended("failed", "x", run), events)])
    assert "[redacted]" in text
    assert not re.search(f"{SECRET[:3]}a|{SECRET[7:10]}|{SECRET[-4:]}", text)


def test_colour_codes_do_not_hide_a_secret():
    output = f"{SECRET[:9]}\x1b[1m{SECRET[9:]}"
    assert "[redacted]\n" in render(describe(events=[ran(output=output)]).body).texts("pre")
