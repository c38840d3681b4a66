"""Tests of what needs a maintainer's approval: the plan, commands, dependencies, push and CI."""

import sys

import pytest

from standins.claude import call
from tests import calc
from tests.calc import FIX, PLAN, RED, REPRODUCE, SOLVE, WRITE_TEST, comment_only_revision, submit
from tests.world import git


def test_the_plan_a_command_and_the_push_each_wait_for_approval(world, tmp_path):
    repo = world.configured("approve: {plan: true, push: true, commands: ['touch *']}\n")
    touched = tmp_path / "touched"

    def go_on(words, *script):
        world.then(*script)
        issue.comment("maintainer", words)
        return world.finished(), issue.comments[-1].body

    issue = world.label(repo, [call("plan", steps=["Rewrite it all"]) + FIX])
    assert world.finished() == "waiting"
    assert "Rewrite it all" in issue.comments[-1].body
    issue.comment("stranger", "/agent approve")
    issue.comment("maintainer", "Let me think.")
    assert world.nothing_started()

    outcome, asked = go_on("/agent keep it small", WRITE_TEST + REPRODUCE, PLAN)
    assert "did not approve" in world.sent_to_model
    assert "has to approve the plan first" in world.sent_to_model
    assert (outcome, "Add instead of subtracting" in asked) == ("waiting", True)

    outcome, asked = go_on(
        "/agent approve", REPRODUCE + call("bash", command=f"cd . && touch {touched}")
    )
    assert (outcome, str(touched) in asked, touched.exists()) == ("waiting", True, False)

    outcome, asked = go_on("/agent approve", FIX + submit())
    assert (outcome, touched.exists(), list(repo.branches)) == ("waiting", True, ["main"])
    assert "+    return a + b" in asked
    assert calc.REPRODUCER in asked

    assert go_on("/agent approve")[0] == "proved"
    assert len(repo.pulls) == 1


@pytest.mark.slow
def test_a_new_dependency_waits_and_is_set_up_with_only_the_manifest(world, tmp_path):
    """Use a set-up that installs each requirement as a module, and records the files it saw."""
    seen = tmp_path / "set-ups"
    install = (
        "for name in $(cat requirements.txt); do echo 'from operator import add' > ~/$name.py; done"
    )
    config = (
        f"setup:\n  - {install}\n  - cat requirements.txt calc.py >> {seen}\n"
        f"env: {{PYTEST_DISABLE_PLUGIN_AUTOLOAD: '1', PYTHONPATH: $HOME}}\n"
        f"test: {{command: {sys.executable} -m pytest}}\nreview: false\n"
    )
    repo = world.repo(calc.FILES | {".github/reprobot.yml": config, "requirements.txt": "old\n"})
    use = call(
        "edit", path="calc.py", old="return a - b", new="return __import__('adder').add(a, b)"
    )
    need = call("write", path="requirements.txt", content="old\nadder\n")
    issue = world.label(repo, [RED, use + need + submit()])

    assert world.finished() == "waiting"
    assert "+adder" in issue.comments[-1].body
    assert "adder" not in seen.read_text()
    snapshots = set(world.data.glob("unconfined/snapshots/*"))

    world.then(submit())
    issue.comment("maintainer", "/agent approve")

    assert world.finished() == "proved"
    assert seen.read_text() == f"old\n{calc.SOURCE}old\nadder\n{calc.SOURCE}"
    assert set(world.data.glob("unconfined/snapshots/*")) == snapshots != set()


def test_ci_is_held_for_an_outsiders_issue_until_a_writer_releases_it(world):
    repo, pull = world.open_pull(author="reporter")
    first_head = pull.head_sha
    assert "CI is held" in pull.body
    world.then(*comment_only_revision())
    pull.comment("maintainer", "/agent comment it")
    assert world.finished() == "proved"
    assert git(repo, "rev-parse", f"{pull.head}~") == first_head
    assert not any(push.starts_ci for push in repo.pushes)
    test_commit, tree = git(repo, "rev-parse", f"{pull.head}~2", f"{pull.head}^{{tree}}").split()

    pull.comment("stranger", "/agent ci")
    world.settle()
    assert not repo.pushes[-1].starts_ci
    pull.comment("maintainer", "/agent ci")
    world.settle()

    assert repo.pushes[-1].starts_ci
    assert git(repo, "rev-parse", f"{pull.head}~2", f"{pull.head}^{{tree}}").split() == [
        test_commit,
        tree,
    ]
    assert "CI is held" not in pull.body
    assert f"After (`{pull.head_sha[:7]}`)" in pull.body
    assert repo.checks.runs[-1].sha == pull.head_sha
    assert "skip ci" not in git(
        repo, "log", "-1", "--format=%B", pull.merge("maintainer", "squash")
    )
    assert world.nothing_started()


@pytest.mark.slow
def test_an_approving_review_releases_ci_and_signed_commits_stay_signed(world):
    repo = world.configured("hold_ci: always\nsigned_commits: true\n")
    repo.require_signatures = True
    more = call("bash", command="chmod +x calc.py; ln -s calc.py link; git rm -q old.md")
    repo.commit("main", {"old.md": "Old.\n"}, by="maintainer")
    _, pull = world.open_pull(repo, [RED, FIX + more + submit(new_files=["link"]), submit()])
    assert not repo.pushes[-1].starts_ci
    held = pull.head_sha

    pull.review("maintainer", "APPROVED")
    world.settle()

    assert repo.pushes[-1].starts_ci
    assert git(repo, "rev-parse", f"{held}~") == git(repo, "rev-parse", f"{pull.head}~")
    assert {commit.sha for commit in pull.commits} <= repo.verified
    summary = git(repo, "diff", "--summary", "main", pull.head)
    assert all(
        part in summary for part in ("100755 calc.py", "120000 link", "delete mode 100644 old.md")
    )


@pytest.mark.slow
def test_ci_is_held_for_an_outsiders_comment_on_a_writers_issue(world):
    repo = world.repo(calc.FILES | {".circleci/config.yml": "{}\n", "appveyor.yml": "{}\n"})
    issue = repo.open_issue("maintainer", calc.TITLE, calc.BODY)
    issue.comment("stranger", "It happens with floats too.")
    world.then(*SOLVE)
    issue.label("agent", by="maintainer")

    assert world.finished() == "proved"
    assert not repo.pushes[-1].starts_ci
    assert "CI is held" in repo.pulls[0].body


@pytest.mark.slow
def test_ci_that_no_marker_holds_waits_for_approval_before_the_push(world):
    unheld = {"azure-pipelines.yml": "{}\n", ".github/workflows/new.yml": "on: create\n"}
    repo = world.repo(calc.FILES | unheld)
    issue = world.label(repo, SOLVE)

    assert (world.finished(), list(repo.branches)) == ("waiting", ["main"])
    asked = issue.comments[-1].body
    assert "Azure Pipelines, the workflow new.yml (on create)" in asked
    assert "+    return a + b" in asked

    world.then()
    issue.comment("maintainer", "/agent approve")

    assert (world.finished(), world.claude.requests) == ("proved", [])
    assert "is held" not in repo.pulls[0].body
    assert "skip ci" not in git(repo, "log", repo.pulls[0].head)


@pytest.mark.slow
def test_ci_can_be_left_unheld(world):
    repo = world.configured("hold_ci: never\n")
    world.label(repo, SOLVE)

    assert world.finished() == "proved"
    assert repo.pushes[-1].starts_ci


def test_unfinished_work_is_not_pushed_without_an_approved_plan(world):
    repo = world.configured("approve: plan\nbudget: {turns: 1}\n")
    world.label(repo, [FIX])

    assert (world.finished(), list(repo.branches)) == ("stopped", ["main"])


def test_an_approval_that_arrives_late_does_not_approve_the_next_request(world):
    issue = world.label(world.configured("approve: plan\n"), [PLAN, call("plan", steps=["More"])])
    assert world.finished() == "waiting"
    world.github.webhooks.drop("issue_comment.created")
    issue.comment("maintainer", "/agent approve")
    late = world.github.webhooks.deliveries[-1]
    issue.comment("maintainer", "/agent approve")
    assert world.finished() == "waiting"

    world.github.webhooks.redeliver(late)
    world.settle()

    assert "Nothing is waiting" in issue.comments[-1].body
    assert len(world.claude.requests) == 2
