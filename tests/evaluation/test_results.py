from itertools import combinations
from statistics import fmean

import pytest

from bot.domain import Reason
from bot.errors import UsageError
from bot.evaluation.grading import Grade
from bot.evaluation.results import FurtherAttempts, SampleResult, open_results
from bot.evaluation.summary import Unfinished, in_words, pass_at_k, summarize


def record(task, sample=1, status=None, outcome="proved"):
    return SampleResult(
        instance_id=task,
        sample=sample,
        model="m",
        problem="",
        answers="",
        outcome=outcome,
        reason=None,
        cost_usd=1,
        turns=sample,
        seconds=1,
        grade=status and Grade(status=status, detail="No\nPython 2."),
        patch="+é\u2028\r\n",
    )


def test_pass_at_k_is_the_mean_over_every_draw():
    for good in range(6):
        for k in range(1, 6):
            draws = combinations([True] * good + [False] * (5 - good), k)
            assert pass_at_k(5, good, k) == pytest.approx(fmean(map(any, draws)))


def test_what_is_ungraded_or_unfinished_is_shown_and_never_resolved():
    records = [
        *(record("a", 1, "resolved"), record("a", 2, "unresolved")),
        *(record("b", 1, "ungraded"), record("b", 2, "ungraded", "failed")),
        *(record("c", 1, "resolved", "unproved"), record("untested")),
    ]
    reason = Reason(code="model_error", detail="No credit.")

    summary = summarize(records, [Unfinished(instance_id="c", sample=2, reason=reason, cost_usd=2)])

    assert (summary.tasks, summary.cost_usd, summary.turns.max) == (4, 8, 2)
    assert summary.outcomes == {"proved": 4, "failed": 1, "unproved": 1}
    assert [(p.rate, p.tasks) for p in summary.grading.pass_at_k] == [(0.5, 3), (0.5, 2)]
    text = in_words(summary)
    assert "2 of 5 resolved (40.0%); 2 could not be graded; 66.7% of the rest" in text
    assert "Of the proved    1 of 3 resolved" in text
    assert "  b: No Python 2." in text
    assert "  c #2: No credit." in text
    assert "not SWE-bench's official images" in text


def test_without_hidden_tests_there_is_no_rate():
    assert "not known" in in_words(summarize([record("a")], []))


def test_further_attempts_are_compared_with_the_first_of_each_sample():
    def retried(task, first, then, outcome="proved", count=1, outage=None):
        more = FurtherAttempts(
            count=count,
            cost_usd=0.25,
            first_outcome="unproved",
            first_grade=Grade(status=first, detail=""),
            outage=outage,
        )
        return record(task, 1, then, outcome).model_copy(update={"further_attempts": more})

    once = record("once", 1, "resolved")
    records = [
        once,
        retried("gained", "unresolved", "resolved", count=2),
        retried("gained as a draft", "unresolved", "resolved", "unproved"),
        retried("lost", "resolved", "unresolved"),
        retried("kept", "resolved", "resolved", "unproved", 1, Reason(code="git_error", detail="")),
        retried("unknown", "ungraded", "resolved"),
    ]

    text = in_words(summarize(records, []))

    assert "Further attempts 6 in 5 samples, for $1.25; 1 ended in an outage" in text
    assert "They gained      3 proved or checked, 2 resolved (1 no longer resolved)" in text
    assert summarize([once], []).further_attempts is None


def test_a_result_that_was_saved_before_there_were_attempts_loads(tmp_path):
    later = {"attempts_allowed", "attempt_model", "further_attempts"}
    (tmp_path / "results.jsonl").write_text(record("a").model_dump_json(exclude=later) + "\n")

    with open_results(tmp_path) as ledger:
        assert list(ledger.records.values()) == [record("a")]


def test_a_torn_last_line_is_dropped_and_the_next_is_whole(tmp_path):
    with open_results(tmp_path) as ledger:
        ledger.add(record("a"))
        ledger.add(record("b"))
    path = tmp_path / "results.jsonl"
    path.write_bytes(path.read_bytes()[:-9])

    with open_results(tmp_path) as ledger:
        ledger.add(record("c"))

    with open_results(tmp_path) as ledger:
        assert list(ledger.records.values()) == [record("a"), record("c")]


def test_a_corrupt_line_is_named_and_left_as_it_is(tmp_path):
    (tmp_path / "results.jsonl").write_text("\n{}\n")

    with pytest.raises(UsageError, match="line 2 is not a sample's result"), open_results(tmp_path):
        pass
    assert (tmp_path / "results.jsonl").read_text() == "\n{}\n"


def test_two_evaluations_cannot_share_a_folder(tmp_path):
    with (
        open_results(tmp_path),
        pytest.raises(UsageError, match="is using"),
        open_results(tmp_path),
    ):
        pass
