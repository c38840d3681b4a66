"""How claims, weaknesses, skips and accepted tests are shown."""

import pytest

from bot.domain import COUNTER_EXAMPLE, Check, Finding, Mutants, Reason, Rewrite, Weakness
from bot.report.github.check_run import check_report
from bot.report.plain import proof_in_words
from bot.report.run_log.log import RunLog
from bot.report.web import saved_page
from tests.report.rendering import Rendered, render
from tests.report.samples import PULL_URL, REDACT, TASK, describe, end, ran, vary, with_proof

PROPOSED = (Reason(code="claim_not_accepted", detail="Nobody has."),)
REWRITE = Rewrite(id="test_old", before="def t():\n\n    assert f() < 1", after="</td><b>x</b>")
BROKEN = with_proof(
    "unproved",
    verdict="unproved",
    reasons=(Reason(code="regression", detail=""),),
    regressions=("test_old",),
    rewrites=(REWRITE,),
)


def claimed(claim, kind, **changes):
    return with_proof(kind, verdict=kind, claim=claim, reproducers=(), **changes)


def weak(*codes):
    weaknesses = tuple(Weakness(code=code, detail=f"About {code}.") for code in codes)
    return (Check(name="mutants", weaknesses=weaknesses),)


@pytest.mark.parametrize(
    ("outcome", "title"),
    [
        (claimed("check", "proved"), "Proved"),
        (claimed("refactor", "checked"), "Behaviour unchanged"),
        (claimed("upgrade", "checked"), "Dependencies upgraded"),
        (claimed("check", "unproved", reasons=PROPOSED), "Findings resolved"),
        (claimed("refactor", "unproved", reasons=PROPOSED), "Behaviour unchanged"),
        (claimed("refactor", "unproved", reasons=PROPOSED + BROKEN.proof.reasons), "Not proved"),
        (
            claimed("refactor", "checked", accepted=("t",)),
            "Behaviour unchanged (but for 1 accepted test)",
        ),
        (
            with_proof(checks=weak("missing_name", "novel", "missing_name")),
            "Proved, weakly: the test failed only on a missing name; see below",
        ),
        (with_proof("unproved", verdict="unproved", checks=weak("reads_source")), "Not proved"),
    ],
)
def test_the_description_the_comment_and_the_check_run_have_one_heading(outcome, title):
    assert check_report(outcome, {}, redact=REDACT).title == title
    for text in describe(outcome).body, end(outcome, pull_url=PULL_URL):
        assert render(text).texts("h3")[0].partition(" ")[2] == title
        assert "Only tests or documentation" not in text
        assert "0 tests" not in text


def test_a_proposed_claim_closes_no_issue_and_names_the_command_that_settles_it():
    outcome = claimed("refactor", "unproved", reasons=PROPOSED)
    assert describe(outcome).body.startswith("Refers to #12.")
    assert "`/agent accept`" in describe(outcome).body
    comment = end(outcome, pull_url=PULL_URL)
    assert "`/agent accept`" in comment
    assert "/agent retry" not in comment
    local = describe(outcome, local=True).body
    assert "`--claim refactor`" in local
    assert "/agent" not in local


def test_a_claim_on_unfinished_work_is_not_presented_as_shown():
    reason = Reason(code="budget_usd", detail="")
    outcome = vary(claimed("refactor", "unproved", reasons=PROPOSED), reason=reason)
    assert render(describe(outcome).body).texts("h3")[0] == "⚠️ Not proved"


def test_resolved_findings_weaknesses_skips_and_mutants_are_all_stated():
    outcome = with_proof(
        resolved=(Finding(check="mypy", path="a.py", line=3, message="Bad type"),),
        checks=weak("novel"),
        mutants=Mutants(caught=5, tried=6),
        skipped=69,
        skipped_nearby=("tests/test_sum.py: 69 of 75 skipped",),
    )
    page = render(describe(outcome).body)
    assert page.rows()[-1] == ("69 skipped tests", "", "not run")
    assert "nothing new" not in page.text()
    assert "69 of 75 skipped" in end(outcome, pull_url=PULL_URL)
    for text in page.text(), proof_in_words(outcome.proof):
        assert "a.py:3 (mypy): Bad type" in text
        assert "novel: About novel." in text
        assert "tests/test_sum.py: 69 of 75 skipped" in text
        assert "The tests caught 5 of 6 wrong versions of the fix." in text


def test_a_confirmed_objection_comes_before_an_opinion_and_is_told_from_it():
    findings = (
        Finding(check="review", path="a.py", line=1, message="Unclear."),
        Finding(check=COUNTER_EXAMPLE, path="a.py", line=2, message="Fails on 0.\n\ncode"),
    )
    page = render(describe(with_proof(checks=(Check(name="review", findings=findings),))).body)
    assert page.texts("li")[:2] == [
        "a.py:2 (second review, confirmed by a test that the harness ran): Fails on 0.",
        "a.py:1 (second review, an opinion): Unclear.",
    ]


def test_a_regression_is_shown_beside_its_new_version_on_github_and_on_the_page():
    log = RunLog("id", TASK, [ran()], BROKEN, REDACT, pull=13)
    for page in render(describe(BROKEN).body), Rendered(saved_page(log)):
        cells = [cell.strip() for cell in page.texts("td")]
        assert cells[cells.index(REWRITE.before) + 1] == REWRITE.after
        assert "/agent accept" in page.texts("code")


def test_accepted_tests_come_first_with_who_accepted_them():
    outcome = with_proof(accepted=("test_old",), accepted_by="ann", changed_expectations=("t",))
    text = " ".join(render(describe(outcome).body).text().split())
    assert "✅ Proved Accepted by ann: this change breaks 1 test on purpose. test_old" in text
    assert "/agent accept" not in text
    assert proof_in_words(outcome.proof).startswith("\nAccepted by ann:\n  test_old")


def test_a_command_that_the_harness_has_blanked_is_not_offered():
    assert "Check it yourself" not in describe(with_proof(command="")).body
