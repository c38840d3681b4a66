import pytest

from bot.domain import Plan, Reason, Reproducer
from bot.domain.events import Planned
from tests.report.rendering import render
from tests.report.samples import OUTCOME, TASK, describe, ended, ran, vary, with_proof

ORDINARY = """\
Fixes #12.

`sum_array` accumulated in 32 bits, so large sums wrapped.

### ✅ Proved

| Test | Before the fix (`a1b2c3d`) | After (`e4f5a6b`) |
| --- | --- | --- |
| `tests/test_sum.py::test_large` | ❌ `assert 205032704 == 4500000000` | ✅ |
| 211 other tests | ✅ | ✅ |

Check it yourself: `git checkout a1b2c3d && pytest tests/test_sum.py::test_large` fails; \
the same at `e4f5a6b` passes.

### Plan

- [x] Reproduce the overflow
- [x] Widen `total`

<details><summary>What the agent did: 1 step</summary>

**Understand**

1. [Ran][s1] `pytest -q` → exit 1: `1 failed`

[s1]: https://bot.example/runs/abc#step-1

</details>

<details><summary>What the harness ran: set-up 14 s</summary>

**Set-up**

- `pip install -e .` [→ exit 0][s0]

[s0]: https://bot.example/runs/abc#step-0

</details>

3 min 12 s · $0.41 · scripted-model · [full run log](https://bot.example/runs/abc)"""


def test_an_ordinary_run_reads_like_this():
    events = [
        ran("pip install -e .", by="harness", purpose="set-up", seconds=14.2),
        ran("pytest -q", "\x1b[31m1 failed\x1b[0m\r\n", exit_code=1, seconds=0.42),
    ]
    result = describe(events=events, log_url="https://bot.example/runs/abc")
    assert result.body == ORDINARY
    assert result.overflow == ()


@pytest.mark.parametrize(
    ("kind", "opening"),
    [("proved", "Fixes #12."), ("checked", "Fixes #12."), ("unproved", "Refers to #12.")],
)
def test_only_finished_work_closes_the_issue(kind, opening):
    assert describe(with_proof(kind, verdict=kind)).body.startswith(f"{opening}\n")


def test_a_templates_line_for_the_issue_is_not_repeated():
    outcome = vary(with_proof("unproved", verdict="unproved"), summary="Fixes #\n\nAdds.")
    assert describe(outcome).body.startswith("Refers to #12.\n\nAdds.\n")


def test_a_task_without_a_number_refers_to_no_issue():
    assert describe(task=vary(TASK, number=None)).body.startswith("`sum_array`")


def test_the_heading_follows_the_outcome_when_the_budget_cut_proved_work_short():
    reason = Reason(code="budget_usd", detail="The limit is $5.00.")
    page = render(describe(vary(OUTCOME, kind="unproved", reason=reason)).body)
    assert page.texts("h3")[0] == "⚠️ Not proved"
    assert "limit on cost before the model had finished. The limit is $5.00." in page.text()
    assert "passed every gate of the proof, but it may be unfinished" in page.text()
    assert "Fixes" not in page.text()


def test_changed_expectations_come_straight_after_the_verdict():
    page = render(describe(with_proof(changed_expectations=("test_old",), flaky=("f",))).body)
    assert page.text().partition("✅ Proved")[2].strip().startswith("Changed expectations.")
    assert page.texts("li")[0] == "test_old"


def test_a_proof_that_fails_says_which_gate_and_names_the_test():
    reasons = (Reason(code="regression", detail="a\nb"), Reason(code="new_gate", detail="Why."))
    outcome = with_proof("unproved", verdict="unproved", reasons=reasons, regressions=("t[*a*]",))
    page = render(describe(outcome).body)
    assert page.texts("strong") == [
        "A test that passed before no longer does.",
        "The proof does not hold. Reason: new_gate.",
    ]
    assert page.texts("pre") == ["a\nb\n"]
    assert page.rows()[0] == ("t[*a*]", "✅", "❌")


def test_many_reproducers_are_counted_rather_than_listed():
    many = tuple(Reproducer(id=f"test_{n}", failure="first\nsecond") for n in range(300))
    rows = render(describe(with_proof(reproducers=many)).body).rows()
    assert rows[9:] == [
        ("test_9", "❌ the same", "✅"),
        ("… and 290 more reproducers", "❌", "✅"),
        ("211 other tests", "✅", "✅"),
    ]


def test_a_proof_by_load_error_is_called_weaker():
    unloaded = Reproducer(id="test_new", failure="ImportError: mean", by_load_error=True)
    page = render(describe(with_proof(reproducers=(unloaded,))).body)
    assert page.rows()[0] == ("test_new", "❌ did not load: ImportError: mean", "✅")
    assert "A weaker proof for 1 test" in page.text()


def test_flaky_failing_and_edited_tests_are_disclosed():
    outcome = with_proof(flaky=("wavers",), already_failing=tuple("abcdefg"))
    text = " ".join(render(describe(vary(outcome, test_edited=True)).body).text().split())
    assert "Flaky, so not counted either way: wavers" in text
    assert "Already failing before this change: a b c d e … and 2 more" in text
    assert "The tests were edited after they first reproduced the problem" in text


def test_a_checked_change_is_compared_with_base_and_run_at_its_head():
    outcome = with_proof("checked", verdict="checked", reproducers=(), new_passing=("test_n",))
    page = render(describe(outcome).body)
    assert page.texts("th") == ["Test", "Before (0000000)", "After (e4f5a6b)"]
    assert page.rows()[0] == ("test_n", "new", "✅")
    assert "git checkout e4f5a6b && pytest tests/test_sum.py::test_large" in page.texts("code")


def test_the_command_to_check_it_is_whole_or_absent():
    assert render(describe(with_proof(command="cd a\npytest")).body).texts("pre") == [
        "cd a\npytest\n"
    ]
    body = describe(with_proof(command="tox " + "x" * 5000)).body
    assert "tox" not in body
    assert "run the tests above at `a1b2c3d`" in body


def test_work_with_no_proof_says_so_and_takes_its_plan_from_the_journal():
    plans = [Planned(plan=Plan(steps=("1. Look", "2. Fix"), done=done)) for done in (0, 1)]
    body = describe(ended("unproved", "no_test", "It is a *race*."), plans).body
    assert "> It is a *race*.\n\nNo proof was made of this change." in body
    assert "- [x] Look\n- [ ] Fix" in body


@pytest.mark.parametrize(
    ("seconds", "usd", "footer"),
    [
        (0, 0, "0.0 s · $0.00"),
        (59.7, 0.001, "1 min 0 s · under $0.01"),
        (3725, 12, "1 h 2 min · $12.00"),
    ],
)
def test_the_footer_rounds_as_a_person_would(seconds, usd, footer):
    outcome = vary(OUTCOME, seconds=seconds, cost_usd=usd, model="")
    assert describe(outcome).body.endswith(f"\n\n{footer}")


def test_a_reason_that_repeats_its_gate_is_printed_once():
    sentence = "No test fails without the fix and passes with it."
    reasons = (Reason(code="not_red", detail=f"{sentence} The change is to a.py."),)
    body = describe(with_proof("unproved", verdict="unproved", reasons=reasons)).body
    assert f"**{sentence}** The change is to a.py.\n" in body
    assert body.count(sentence) == 1


def test_the_table_names_a_test_that_still_fails():
    outcome = with_proof("unproved", verdict="unproved", reproducers=(), not_green=("t::big",))
    assert render(describe(outcome).body).rows()[0] == ("t::big", "", "❌")


def test_the_table_gives_a_repeated_failure_once():
    tests = tuple(Reproducer(id=f"t{n}", failure=said) for n, said in enumerate("aab"))
    rows = render(describe(with_proof(reproducers=tests)).body).rows()
    assert [row[1] for row in rows[:3]] == ["❌ a", "❌ the same", "❌ b"]


def test_a_templates_nested_checklist_stays_nested():
    boxes = "- [x] Documented\n  - [ ] README.md"
    assert boxes in describe(vary(OUTCOME, summary=boxes, template=boxes)).body


def test_an_id_too_wide_for_the_table_can_wrap():
    parts = [f"tests/{'a' * 40}.py::", f"test_{'b' * 40}"]
    outcome = with_proof(reproducers=(Reproducer(id="".join(parts), failure="boom"),))
    assert render(describe(outcome).body).rows()[0] == (" ".join(parts), "❌ boom", "✅")
