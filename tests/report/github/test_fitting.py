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


def script(number):
    return f"echo {number}\n" + "x" * 10_000


def test_long_outputs_cost_nothing():
    events = [ran("first", LONG), ran("second", LONG, by="harness", purpose="lint", exit_code=1)]
    result = describe(events=events)
    assert len(result.body) < 1_500
    assert result.overflow == ()


@pytest.mark.parametrize("url", [None, "https://bot.example/runs/abc"])
def test_a_run_of_2000_steps_loses_the_middle_of_each_log(url):
    events = [ran(f"step {n}", "x" * 200) for n in range(1, 2_001)]
    events += [ran(f"trial {n}", by="harness", purpose=f"tests {n}") for n in range(2_000)]
    body = describe(events=events, log_url=url, local=True).body
    assert LIMIT - 3_000 < len(body) <= LIMIT
    shown = [int(number) for number in re.findall(r"`step (\d+)`", body)]
    gap = int(re.search(r"… ([\d,]+) steps left out", body)[1].replace(",", ""))
    head = len(shown) // 2
    assert head > 40
    assert shown == [*range(1, head + 1), *range(head + gap + 1, 2_001)]
    assert [a["start"] for tag, a, _ in render(body).elements if "start" in a] == [str(shown[head])]
    for words in "`trial 0`", "lines left out", "`trial 1999`":
        assert words in body
    assert ("Cut to fit. See the [full run log]" if url else "is in the run's journal.") in body


def test_with_no_page_the_agents_commands_follow_whole_in_comments_without_the_harness():
    scripts = [script(number) for number in range(8)]
    events = [ran("pip install x", by="harness", purpose="set-up"), *map(ran, scripts)]
    result = describe(events=events)
    pages = [render(comment) for comment in result.overflow]
    assert "Every step follows in 2 comments." in result.body
    assert result.body.count("→ exit 0") == 9
    assert [page.texts("summary") for page in pages] == [
        [f"What the agent did, part {number} of 2"] for number in (1, 2)
    ]
    assert [text.strip() for page in pages for text in page.texts("pre")] == scripts
    assert "pip install" not in "".join(result.overflow)
    assert describe(events=events, log_url="https://bot.example/runs/abc").overflow == ()


def test_the_comments_stop_at_a_stated_cap():
    result = describe(events=[ran(script(number)) for number in range(40)])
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
    result = describe(events=[ran(unit * (size // len(unit))) for size in sizes] * times)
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
    assert "[redacted]" in render(describe(events=[ran(output=output)]).body).texts("code")
