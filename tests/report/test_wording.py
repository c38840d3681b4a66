import pytest

from bot.domain.reasons import REASONS
from bot.report.wording import ENDINGS, GATES
from tests.report.rendering import render
from tests.report.samples import end, ended


def test_every_reported_code_has_wording():
    reported = [code for code, traits in REASONS.items() if traits.is_reported]
    assert sorted([*ENDINGS, *GATES]) == sorted(reported)


@pytest.mark.parametrize("code", ["base_rewritten", "damaged_journal"])
def test_a_retry_is_not_offered_where_it_would_end_alike(code):
    text = render(end(ended("failed", code, "Why."))).text()
    assert "To start afresh, remove the label" in text
    assert "/agent retry" not in text
