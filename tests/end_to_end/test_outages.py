"""Tests that every run and command ends with a comment, whatever happens to GitHub or the worker.

The model is scripted.
"""

import signal
import sqlite3
import threading
from contextlib import ExitStack, closing

import pytest

from bot.report.github.answers import NO_RUN
from standins import rig
from standins.claude import call
from tests import calc
from tests.calc import FIX, RED, submit
from tests.world import PATIENCE, open_world


@pytest.mark.slow
def test_an_outage_longer_than_the_retries_ends_with_an_explanation_once_github_returns(tmp_path):
    with open_world(tmp_path, REPROBOT_RETRY_MINUTES="0.002") as world:
        down, repo = threading.Event(), world.repo()
        issue = world.label(repo, [RED, (FIX + submit()).after(down)])
        other = repo.open_issue("maintainer", "Another", "")
        world.until(lambda: len(world.claude.requests) == 2 and issue.comments)
        outage = world.github.faults.outage()
        other.comment("maintainer", "/agent status")
        down.set()
        assert world.finished() == "failed"

        world.service.process.kill()
        world.service.process.wait()
        outage.end()
        world.start()
        world.until(lambda: "503" in issue.comments[0].body and len(other.comments) == 2)
        assert NO_RUN in other.comments[1].body

        world.then(submit())
        issue.comment("maintainer", "/agent retry")
        assert world.finished() == "proved"
        assert len(repo.pulls) == 1


@pytest.mark.slow
def test_a_frozen_worker_that_wakes_writes_nothing(postgres, tmp_path):
    shared = {
        "REPROBOT_DATABASE_URL": postgres.new_database(),
        "REPROBOT_WORKER_TIMEOUT": "6",
        "REPROBOT_MAX_RUNS": "0",
    }
    with open_world(tmp_path, **shared) as world, ExitStack() as stack:

        def machine(name):
            own = {"REPROBOT_MAX_RUNS": "1", "REPROBOT_DATA_DIR": str(tmp_path / name)}
            return stack.enter_context(rig.run_worker(world.settings | own))

        first, limited, never = machine("first"), threading.Event(), threading.Event()
        stack.callback(never.set)
        stack.callback(first.process.send_signal, signal.SIGCONT)
        issue = world.label(world.repo(), [RED.after(limited), FIX.after(never), FIX + submit()])
        world.until(lambda: issue.comments)
        # So that an edit of the status comment is waiting to be sent again when it freezes.
        limit = world.github.faults.secondary_limit("PATCH", "*", retry_after=3, times=None)
        limited.set()
        world.until(lambda: len(world.claude.requests) == 2 and limit.hits)
        hits = limit.hits
        world.until(lambda: limit.hits > hits)
        first.process.send_signal(signal.SIGSTOP)
        limit.end()

        machine("second").wait_for(lambda line: line["event"] == "finished", PATIENCE)
        before = len(world.github.requests)
        first.process.send_signal(signal.SIGCONT)
        assert first.process.wait(PATIENCE) == 1
        assert [each for each in world.github.requests[before:] if each.method != "GET"] == []
        assert ["Proved" in comment.body for comment in issue.comments] == [True]


@pytest.mark.slow
def test_a_run_whose_worker_dies_three_times_fails_with_an_explanation(tmp_path):
    with open_world(tmp_path) as world:
        never = threading.Event()
        issue = world.label(world.repo(), [calc.PLAN.after(never)] * 3)
        for calls in (1, 2, 3):
            world.until(lambda calls=calls: len(world.claude.requests) == calls)
            world.service.process.kill()
            world.service.process.wait()
            world.start()
        assert world.finished() == "failed"
        assert len(world.claude.requests) == 3
        assert ["died three times" in comment.body for comment in issue.comments] == [True]

        world.then(*calc.SOLVE)
        issue.comment("maintainer", "/agent retry")
        assert world.finished() == "proved"


def test_a_run_with_a_damaged_journal_ends_with_an_explanation(world):
    issue = world.label(world.repo(), [call("ask", question="Which?")])
    ended = world.logged("finished")
    with closing(sqlite3.connect(world.data / "reprobot.db", timeout=60)) as database, database:
        database.execute("UPDATE journal SET event = X'FF' WHERE run_id = ?", [ended["run"]])
    issue.comment("maintainer", "/agent stop")

    assert world.finished() == "failed"
    assert "cannot be read" in issue.comments[-1].body
