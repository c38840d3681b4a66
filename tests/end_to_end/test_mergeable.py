"""Tests of keeping a pull request mergeable."""

import asyncio
from contextlib import closing
from datetime import timedelta

import pytest

from bot.store import Database, Store
from standins.claude import call
from tests import calc
from tests.calc import FIX, RED, answer, submit
from tests.end_to_end.logs import times_run
from tests.world import git

LOG = "calc.py:1: D103 missing docstring\n##[error]Exit 1\nCleaning up"


@pytest.mark.slow
def test_failed_ci_is_repaired_from_its_log_three_times_at_most(world):
    repo, pull = world.open_pull()
    repo.checks.run_job("main", "flaky", "failure")
    repo.checks.run_job(pull.head, "flaky", "failure", "Always broken.")
    lint, slow = repo.checks.start_workflow(pull.head, ["lint", "slow"])
    lint.complete("failure", LOG)
    assert world.nothing_started()

    world.then(*calc.comment_only_revision())
    slow.complete("success")
    assert world.finished() == "proved"
    assert "lint\n\ncalc.py:1: D103 missing docstring\n##[error]Exit 1\n<" in world.opening
    assert "Always broken." not in world.opening

    for name in ("double", "add"):
        world.then(*calc.comment_only_revision(name))
        repo.checks.set_status(pull.head, "other/ci", "failure", "Still no docstring.")
        assert world.finished() == "proved"
        assert "Still no docstring." in world.opening

    repo.checks.run_job(pull.head, "lint", "failure", LOG)
    assert world.nothing_started()
    assert "tried 3 times" in pull.comments[-1].body


async def advance_inbox(world, repo, by):
    """Make the waiting inbox items due earlier, as if `by` had passed."""
    with closing(Database(f"sqlite:///{world.data / 'reprobot.db'}")) as database:
        inbox = Store(database).inbox
        for item in await inbox.find(repository_id=repo.id, taken=False):
            await inbox.change(item, not_before=item.not_before - by)


@pytest.mark.slow
def test_failed_ci_is_repaired_after_five_minutes_though_a_check_stays_pending(world):
    repo, pull = world.open_pull()
    repo.checks.set_status(pull.head, "license/cla", "pending", "Waiting for a signature.")
    repo.checks.run_job(pull.head, "lint", "failure", LOG)
    assert world.nothing_started()

    world.then(*calc.comment_only_revision())
    asyncio.run(advance_inbox(world, repo, timedelta(minutes=5)))

    assert world.finished() == "proved"
    assert "D103 missing docstring" in world.opening
    assert "Waiting for a signature." not in world.opening


@pytest.mark.slow
def test_update_merges_the_base_resolves_conflicts_and_proves_again(world):
    repo, pull = world.open_pull()
    clean = repo.commit("main", {"NEWS.md": "News.\n"}, by="maintainer")
    world.then()
    pull.comment("maintainer", "/agent update")
    assert world.finished() == "proved"
    assert git(repo, "rev-parse", f"{pull.head}^2") == clean

    before = pull.head_sha
    theirs = calc.SOURCE.replace("a - b", "int(a - b)")
    clashing = repo.commit("main", {"calc.py": theirs}, by="maintainer")
    resolved = theirs.replace("a - b", "a + b")
    world.then(answer(), call("write", path="calc.py", content=resolved), answer())
    pull.comment("maintainer", "/agent update")

    assert world.finished() == "proved"
    assert "these files have conflicts: calc.py" in world.opening
    assert "still has conflict markers" in world.sent_to_model
    assert git(repo, "log", "-1", "--format=%P %s", pull.head) == f"{before} {clashing} Merge main"
    assert repo.read("calc.py", pull.head) == resolved.encode()
    assert f"git checkout {clashing[:7]}" in pull.body


@pytest.mark.slow
def test_a_push_refused_over_the_bases_new_workflow_is_rebased_and_proved_again(world):
    repo = world.repo(calc.FILES | {".github/workflows/ci.yml": "on: push\n"})
    tips = []

    def change_workflow_then_fix(_):
        tips.append(
            repo.commit("main", {".github/workflows/ci.yml": "on: [push]\n"}, by="maintainer")
        )
        return FIX + submit()

    _, pull = world.open_pull(repo, [RED, change_workflow_then_fix])

    assert git(repo, "rev-parse", f"{pull.head}~2") == tips[0]
    assert times_run(pull.body, "tests on base") == 2


def test_the_base_that_a_command_names_and_the_repositorys_template_and_titles_are_followed(world):
    template = "## Why\n\n<!-- Say why. -->\n\n## Checklist\n\n- [ ] Tests added\n"
    repo = world.repo(calc.FILES | {".github/PULL_REQUEST_TEMPLATE.md": template})
    for subject in ("feat: one", "fix(calc): two"):
        repo.commit("main", {"NEWS.md": subject}, by="maintainer", message=subject)
    tip = repo.commit("release/1.x", {"VERSION": "1\n"}, by="maintainer", message="chore: 1.x")
    summary = "## Why\n\nIt subtracted.\n\n## ✅ Proved\n\n## Checklist\n\n- [x] Tests added"
    world.then(RED, FIX + submit(), call("submit", title="Make add add", summary=summary))

    issue = repo.open_issue("maintainer", calc.TITLE, calc.BODY)
    issue.comment("maintainer", "/agent base release/1.x")

    assert world.finished() == "proved"
    (pull,) = repo.pulls
    assert (pull.base, git(repo, "rev-parse", f"{pull.head}~2")) == ("release/1.x", tip)
    assert pull.title == "fix: make add add"
    assert "## Why\n\nIt subtracted.\n\n✓ Proved\n\n## Checklist\n\n- [x] Tests added" in pull.body
