"""Tests of a base branch that is rewritten or deleted while a run needs it."""

import shutil

import pytest

from tests import calc
from tests.calc import FIX, RED, SOLVE, submit
from tests.checks.test_secrets import noise
from tests.end_to_end.logs import times_run
from tests.world import git

pytestmark = pytest.mark.slow
TOKEN = "ghp_" + noise(36)


def run_around(world, repo, when, change):
    """Label an issue, call `change` during the run or its wait for approval, and let it end."""

    def change_then_fix(_):
        change()
        return FIX + submit()

    if when == "running":
        issue = world.label(repo, [RED, change_then_fix])
    else:
        issue = world.label(repo, SOLVE)
        assert world.finished() == "waiting"
        change()
        issue.comment("maintainer", "/agent approve")
    return issue, world.finished()


@pytest.fixture(params=["running", "waiting"])
def when(request):
    return request.param


@pytest.fixture
def repo(world, when):
    return world.configured("approve: push\n" if when == "waiting" else "")


def test_a_purged_commit_is_not_pushed_back(world, repo, when):
    clean = repo.sha("main")
    leak = repo.commit("main", {"deploy.env": f"TOKEN={TOKEN}\n"}, by="maintainer")

    _, outcome = run_around(
        world, repo, when, lambda: repo.move("refs/heads/main", clean, "maintainer")
    )

    (pull,) = repo.pulls
    assert outcome == "proved"
    assert git(repo, "for-each-ref", "--contains", leak) == ""
    assert git(repo, "rev-parse", f"{pull.head}~2") == clean
    changed = git(repo, "diff", "--name-only", "main", pull.head).split()
    assert changed == ["calc.py", "tests/test_add.py"]
    assert times_run(pull.body, "tests on base") == 2
    assert "deploy.env" not in pull.body


def test_a_purged_start_that_neither_github_nor_the_mirror_has_ends_the_run(world):
    repo = world.configured("approve: push\n")
    clean = repo.sha("main")
    repo.commit("main", {"customers.csv": "names\n"}, by="maintainer")

    def purge_everywhere():
        repo.move("refs/heads/main", clean, "maintainer")
        git(repo, "gc", "--quiet", "--prune=now")
        shutil.rmtree(world.mirror(repo))

    issue, outcome = run_around(world, repo, "waiting", purge_everywhere)

    assert (outcome, list(repo.branches)) == ("failed", ["main"])
    assert "A commit that the run began at no longer exists." in issue.comments[-1].body
    assert "+    return a + b" in issue.comments[-1].body


def test_an_unrelated_base_is_named_and_no_retry_is_offered(world, repo, when):
    def replace_history():
        files = {".github/reprobot.yml": calc.CONFIG, "other.py": "OTHER = 1\n"}
        tree = repo.git.write_files(None, files)
        root = repo.git.write_commit(tree, [], "Start again", repo.identity("maintainer"))
        repo.move("refs/heads/main", root, "maintainer")

    issue, outcome = run_around(world, repo, when, replace_history)

    said = issue.comments[-1].body
    assert (outcome, list(repo.branches)) == ("failed", ["main"])
    assert "history was rewritten" in said
    assert "remove the label from the issue and add it again" in said
    assert "+    return a + b" in said
    assert "/agent retry" not in said
    assert "unshallow" not in said


def test_a_deleted_base_is_named_and_the_work_is_published_once_it_is_back(world):
    repo = world.repo()
    tip = repo.commit("release", {"VERSION": "1\n"}, by="maintainer")

    def delete_then_fix(_):
        repo.delete_branch("release", by="maintainer")
        return FIX + submit()

    world.then(RED, delete_then_fix)
    issue = repo.open_issue("maintainer", calc.TITLE, calc.BODY)
    issue.comment("maintainer", "/agent base release")

    assert (world.finished(), list(repo.branches)) == ("failed", ["main"])
    said = issue.comments[-1].body
    assert "There is no branch named `release`" in said
    assert "/agent base <branch>" in said
    assert "Give a branch, tag or commit" not in said

    repo.move("refs/heads/release", tip, "maintainer")
    world.then(submit())
    issue.comment("maintainer", "/agent retry")

    assert (world.finished(), repo.pulls[0].base) == ("proved", "release")
