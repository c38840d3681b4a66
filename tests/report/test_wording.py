import pytest

from bot.domain.reasons import REASONS
from bot.report.wording import ENDINGS, GATES
from tests.report.rendering import render
from tests.report.samples import ON_THEIR_PULL, end, ended

NEVER_REPORTED = {
    "error",
    "handed_over",
    "no_audit_report",
    "given_up",
    "demo_failed",
    "not_started",
    "cost_cap",
}


def test_every_reported_code_has_wording():
    assert sorted([*ENDINGS, *GATES]) == sorted(REASONS.keys() - NEVER_REPORTED)


@pytest.mark.parametrize("code", ["base_rewritten", "damaged_journal"])
def test_a_retry_is_not_offered_where_it_would_end_alike(code):
    text = render(end(ended("failed", code, "Why."))).text()
    assert "To start afresh, remove the label" in text
    assert "/agent retry" not in text


@pytest.mark.parametrize("kind", ["failed", "not_reproduced"])
def test_no_ending_on_someone_elses_pull_request_speaks_of_an_issue_or_its_label(kind):
    for code in ENDINGS:
        text = end(ended(kind, code, "Why."), task=ON_THEIR_PULL)
        assert "issue" not in text, code
        assert "label" not in text, code
