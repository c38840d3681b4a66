"""Tests of runs whose mirror is damaged, or cannot be fetched into."""

from contextlib import ExitStack

import pytest

from tests.calc import FIX, GIVE_UP, RED, SOLVE, submit
from tests.world import git


def damage(mirror):
    """Empty HEAD and every object, as a power cut can."""
    objects = [path for path in mirror.glob("objects/*/*") if path.is_file()]
    assert objects
    for path in [mirror / "HEAD", *objects]:
        path.unlink()
        path.touch()


@pytest.mark.slow
@pytest.mark.parametrize("when", ["between_runs", "running", "waiting"])
def test_a_damaged_mirror_is_rebuilt(world, when):
    repo = world.configured("approve: push\n" if when == "waiting" else "")

    def damage_then_fix(_):
        damage(world.mirror(repo))
        return FIX + submit()

    if when == "running":
        world.label(repo, [RED, damage_then_fix, submit()])
    elif when == "waiting":
        issue = world.label(repo, SOLVE)
        assert world.finished() == "waiting"
        damage(world.mirror(repo))
        issue.comment("maintainer", "/agent approve")
    else:
        world.label(repo, [GIVE_UP])
        assert world.finished() == "not_reproduced"
        damage(world.mirror(repo))
        world.label(repo, SOLVE)

    assert world.finished() == "proved"
    assert "+    return a + b" in git(repo, "diff", "main", repo.pulls[0].head)


def test_a_run_that_waits_for_its_turn_to_fetch_can_be_stopped(world):
    repo = world.repo()

    with world.blocked_fetches(repo):
        issue = world.label(repo, SOLVE)
        world.until(lambda: (world.mirror(repo) / "locks/init").exists())
        world.until(lambda: issue.comments)  # the status comment is posted in the background
        issue.comment("maintainer", "/agent stop")

        assert (world.finished(), world.claude.requests) == ("stopped", [])
    assert "maintainer asked it to stop" in issue.comments[0].body


@pytest.mark.slow
def test_a_stop_during_the_fetch_before_the_push_prevents_the_push(world):
    repo = world.repo()
    with ExitStack() as stack:

        def block_then_fix(_):
            stack.enter_context(world.blocked_fetches(repo))
            return FIX + submit()

        issue = world.label(repo, [RED, block_then_fix], author="maintainer")
        world.logged("waiting for a lock")
        issue.comment("maintainer", "/agent stop")

        assert world.finished() == "stopped"
    assert list(repo.branches) == ["main"]
    assert "+    return a + b" in issue.comments[0].body
