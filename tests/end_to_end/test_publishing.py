"""Tests of publishing an outcome while GitHub misbehaves."""

import pytest

from standins.claude import call, error
from tests import calc
from tests.calc import FIX, RED, SOLVE, submit
from tests.world import open_world


def test_odd_names_long_logs_expired_tokens_and_502s_still_give_one_pull_request(world):
    repo = world.repo(default_branch="rel/#1+a,b")
    world.github.faults.fail("POST", "*/pulls", 502, after_write=True)
    world.github.faults.fail("POST", "*/comments", 502, after_write=True, times=2)
    chatter = [
        call("bash", command="".join(f": line-{n}-{m}\n" for m in range(700))) for n in range(10)
    ]

    def expire_then_submit(_):
        world.github.expire_tokens()
        return FIX + submit()

    issue = world.label(repo, [RED, *chatter, expire_then_submit])

    assert world.finished() == "proved"
    (pull,) = repo.pulls
    assert (pull.base, len(issue.comments)) == ("rel/#1+a,b", 1)
    assert "line-4-350" not in pull.body
    assert sum("line-4-350\n" in comment.body for comment in pull.comments) == 1


@pytest.mark.slow
def test_labelling_again_after_a_close_gives_a_new_branch(world):
    repo = world.repo()
    repo.allow_drafts = False
    untested = [FIX + submit(no_test_reason="No way to test it.")]
    issue = world.label(repo, untested)
    assert world.finished() == "unproved"
    repo.pulls[0].close("maintainer")

    world.claude.script = SOLVE
    issue.unlabel("agent", by="maintainer")
    issue.label("agent", by="maintainer")

    assert world.finished() == "proved"
    first, second = repo.pulls
    assert (first.head, second.head) == ("agent/1-add-subtracts", "agent/1-add-subtracts-2")
    assert "Not proved" in first.body
    assert "Fixes #" not in first.body


def test_a_change_to_a_workflow_is_refused_before_the_push(world):
    repo = world.repo(calc.FILES | {".github/workflows/ci.yml": "on: push\n"})
    workflow = call("edit", path=".github/workflows/ci.yml", old="push", new="pull_request")
    issue = world.label(repo, [RED, FIX + workflow + submit(), submit()])

    assert world.finished() == "failed"
    assert ".github/workflows/ci.yml" in issue.comments[0].body
    assert "+on: pull_request" in issue.comments[0].body
    assert list(repo.branches) == ["main"]


@pytest.mark.slow
def test_a_model_that_never_answers_ends_in_a_comment(tmp_path):
    with open_world(tmp_path, REPROBOT_RETRY_MINUTES="0.002") as world:
        issue = world.label(world.repo(), lambda _: error(429))

        assert world.finished() == "failed"
    assert "429" in issue.comments[0].body
    assert "again" in issue.comments[0].body


def test_refused_optional_requests_lose_neither_the_run_nor_its_last_word(world):
    world.github.faults.fail("POST", "*/reactions", 403)
    world.github.faults.fail("PATCH", "*/comments/*", 403, times=None)
    issue = world.label(world.repo(), [calc.GIVE_UP])

    assert world.finished() == "not_reproduced"
    assert "Nothing more to try." in issue.comments[-1].body
