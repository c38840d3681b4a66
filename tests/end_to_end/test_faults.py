"""Tests of bench/faults.py at its smallest size. The model is scripted."""

import asyncio
import time
from contextlib import closing
from datetime import UTC, datetime
from types import SimpleNamespace

import pytest

from bench.fault_run import project, verdict
from bench.fault_run.trial import Size, played
from bot.domain import Outcome, Reason
from bot.domain.events import Ended
from bot.domain.run_view import RunView
from bot.store import Database, Store

SIZE = Size(
    runs=2, workers=1, installations=2, kills=1, lost_sandboxes=1, restarts=1, retry_minutes=10
)


@pytest.mark.slow
def test_faults_lose_nothing_and_repeat_nothing_and_each_check_can_fail(postgres, tmp_path):
    with played(tmp_path, SIZE, 1, postgres, "unconfined") as trial:
        assert verdict.judge(trial).misses == []
        for fault in ("kills", "lost sandboxes", "database restarts", "webhooks undelivered"):
            assert trial.done[fault], fault
        assert trial.claude.refused == []

        trial.fleet.close()
        make_mistakes(trial)
        assert set(verdict.judge(trial).counts) == set(verdict.CHECKS)


def make_mistakes(trial):
    """Make on GitHub the mistakes that a broken service would have made."""
    first, second = trial.issues
    bot = trial.github.bot
    first.comment(bot, first.comments[0].body)
    first.repo.commit("again", {"sum.sh": "echo 3\n"}, by=bot)
    first.repo.open_pull(bot, "again", first.repo.pulls[0].title)
    second.comments[0].edit(bot, "### ⏳ Proving")
    second.repo.pulls[0].edit(bot, title=project.title(9))
    (trial.fleet.machines[0].data / "unconfined/pool/left").mkdir()
    trial.model.calls += [project.Call(0, 0, time.time())] * (len(trial.fleet.dead) + 1)
    trial.is_idle = False
    trial.commands.append(first.repo.open_issue("maintainer", "Never answered", ""))
    asyncio.run(fail_a_run(trial.database_url))


async def fail_a_run(url):
    with closing(Database(url)) as database:
        runs = Store(database).runs
        run = await runs.newest()
        await runs.finish(run, Outcome(kind="failed", reason=run.reason, cost_usd=run.cost_usd))


@pytest.mark.parametrize(
    ("recorded", "status", "is_excused"),
    [(99, 503, False), (150, 503, True), (150, 403, False), (210, 503, False)],
)
def test_only_a_failure_that_was_recorded_in_an_outage_is_excused(recorded, status, is_excused):
    reason = Reason(code="github_error", detail=f"GitHub answered with {status}")
    run = SimpleNamespace(outcome="failed", reason=reason)
    outcome = Outcome(kind="failed", reason=reason, cost_usd=0)
    ended = Ended(outcome=outcome, at=datetime.fromtimestamp(recorded, UTC))
    unpublished = Ended(outcome=Outcome(kind="proved"), at=datetime.fromtimestamp(90, UTC))
    trial = SimpleNamespace(outages=[(100, 200)])

    assert verdict._failed_in_an_outage(run, RunView([unpublished, ended]), trial) == is_excused
