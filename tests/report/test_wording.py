import re
from pathlib import Path

import pytest

import bot
from bot.report.wording import ENDINGS
from tests.report.rendering import render
from tests.report.samples import end, ended

NEVER_END_A_RUN = {
    "error",  # the base class
    "demo_failed",
    "given_up",  # ends a worker
    "no_audit_report",  # becomes a check that was not run
}


def test_every_error_that_can_end_a_run_has_wording():
    sources = (path.read_text() for path in Path(bot.__file__).parent.rglob("*.py"))
    codes = {code for text in sources for code in re.findall(r'(?m)^    code = "(\w+)"', text)}
    assert codes - ENDINGS.keys() == NEVER_END_A_RUN


@pytest.mark.parametrize("code", ["base_rewritten", "damaged_journal"])
def test_a_retry_is_not_offered_where_it_would_end_alike(code):
    text = render(end(ended("failed", code, "Why."))).text()
    assert "To start afresh, remove the label" in text
    assert "/agent retry" not in text
