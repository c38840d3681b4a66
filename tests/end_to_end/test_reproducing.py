"""Reproducing an issue through the webhook, and then fixing it from that test."""

import pytest

from tests import calc
from tests.world import git

pytestmark = pytest.mark.slow


def test_a_reproduction_is_one_comment_and_a_later_fix_goes_on_from_its_test(world):
    repo = world.configured("triage: bug\n")
    world.then(calc.RED, calc.FIX + calc.submit())
    issue = repo.open_issue("reporter", calc.TITLE, calc.BODY, ["needs-info"])
    issue.label("agent:reproduce", by="maintainer")
    assert world.finished() == "reproduced"
    [comment] = issue.comments
    assert comment.body.startswith("### 🐞 Reproduced")
    assert "calc.add(1, 2) == 3" in comment.body
    assert set(issue.labels) == {"agent:reproduce", "reproduced"}
    assert not repo.pulls
    assert git(repo, "branch", "--format=%(refname:short)") == "main"

    world.then(calc.PLAN + calc.FIX + calc.submit())
    issue.label("agent", by="maintainer")
    assert world.finished() == "proved"
    assert calc.REPRODUCER in repo.pulls[0].body
