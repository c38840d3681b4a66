import asyncio
import sqlite3
import time
from contextlib import closing
from dataclasses import replace
from itertools import count
from types import SimpleNamespace
from unittest.mock import AsyncMock

import pytest
from dbos import DBOS
from dbos._sys_db import SystemDatabase
from sqlalchemy import update
from sqlalchemy.exc import OperationalError
from structlog.testing import capture_logs

from bot.domain import Outcome
from bot.github.webhooks import parse_event
from bot.service.workers import queue
from bot.service.workers.retry import Supervisor
from bot.service.workers.worker import Worker
from bot.store import Database, Run, WorkerRegistry, tables
from tests.sandbox.support import eventually
from tests.service.parts import open_site, said

pytestmark = pytest.mark.anyio

WHERE = {"repository_id": 1, "repository": "acme/widgets", "installation": 1, "issue": 1}


async def hang():
    """Wait on a timer, which keeps the task from being collected in the middle of a later test."""
    await asyncio.sleep(3600)


async def test_an_ended_runs_sandboxes_are_removed_though_its_worker_was_declared_dead(
    tmp_path, monkeypatch
):
    url = f"sqlite:///{tmp_path}/reprobot.db"
    ended, swept = asyncio.Event(), asyncio.Queue()

    async def end_and_die(context, run, last_try):
        await context.store.runs.finish(run, Outcome(kind="proved"))
        ended.set()
        await hang()

    monkeypatch.setattr(queue, "execute_run", end_and_die)
    services = SimpleNamespace(provider=SimpleNamespace(kill_all=swept.put))
    with closing(Database(url)) as database, open_site(database, tmp_path) as site:
        context = replace(site.context, services_for=lambda _: services)
        await context.store.runs.add(Run(id="7", delivery="d", label="agent", **WHERE))

        unlisted = queue.Queue(context, url)
        async with unlisted.running("not registered"):
            await unlisted.schedule_inbox("1/1", "d")
            await asyncio.wait_for(ended.wait(), 60)
        assert swept.empty()

        async with Worker(context, url).working():
            assert await asyncio.wait_for(swept.get(), 60) == {"run": "7"}
        assert await WorkerRegistry(database).alive() == []  # so no worker waits for its timeout


async def test_a_run_whose_workflow_failed_is_scheduled_again(tmp_path, monkeypatch):
    url = f"sqlite:///{tmp_path}/reprobot.db"
    tries, failed = asyncio.Queue(), count()

    async def fail(self, run_id):
        tries.put_nowait(run_id)
        if not next(failed):
            raise OSError("the database is gone")
        await hang()

    monkeypatch.setattr(queue.Queue, "_execute_run", fail)
    monkeypatch.setattr("bot.service.workers.worker.REVIVE_SECONDS", 0.1)
    with closing(Database(url)) as database, open_site(database, tmp_path) as site:
        await site.context.store.runs.add(
            Run(id="7", delivery="d", label="", announced_attempt=0, **WHERE)
        )
        worker = Worker(site.context, url)
        async with worker.working():
            await worker.queue.schedule_inbox("1/1", "d")
            assert [await asyncio.wait_for(tries.get(), 60) for _ in "ab"] == ["7", "7"]


async def test_a_run_that_nothing_has_scheduled_is_found(tmp_path, monkeypatch):
    url = f"sqlite:///{tmp_path}/reprobot.db"
    begun = asyncio.Queue()

    async def begin(self, run_id):
        begun.put_nowait(run_id)
        await hang()

    monkeypatch.setattr(queue.Queue, "_execute_run", begin)
    with closing(Database(url)) as database, open_site(database, tmp_path) as site:
        await site.context.store.runs.add(
            Run(id="7", delivery="d", label="", announced_attempt=0, **WHERE)
        )
        async with Worker(site.context, url).working():
            assert await asyncio.wait_for(begun.get(), 20) == "7"


async def test_work_that_is_cancelled_from_within_is_tried_again(tmp_path, monkeypatch):
    url = f"sqlite:///{tmp_path}/reprobot.db"
    tries, cancelled = asyncio.Queue(), count()

    async def leak_a_cancellation(context, run, last_try):
        tries.put_nowait(run.id)
        if not next(cancelled):
            asyncio.current_task().cancel()
        await hang()

    monkeypatch.setattr(queue, "execute_run", leak_a_cancellation)
    with closing(Database(url)) as database, open_site(database, tmp_path) as site:
        await site.context.store.runs.add(Run(id="7", delivery="d", label="", **WHERE))
        work = queue.Queue(site.context, url)
        async with work.running("me"):
            await work.schedule_inbox("1/1", "d")
            assert [await asyncio.wait_for(tries.get(), 20) for _ in "ab"] == ["7", "7"]


@pytest.mark.parametrize("method", ["record_operation_result", "update_workflow_outcome"])
async def test_a_delivery_that_met_a_full_disk_holds_up_no_other(tmp_path, monkeypatch, method):
    url = f"sqlite:///{tmp_path}/reprobot.db"
    store, is_full = getattr(SystemDatabase, method), [True]

    def unless_full(*args, **kwargs):
        if is_full and is_full.pop():
            raise OperationalError("", {}, sqlite3.OperationalError("database or disk is full"))
        return store(*args, **kwargs)

    monkeypatch.setattr(SystemDatabase, method, unless_full)
    monkeypatch.setattr("bot.service.workers.worker.REVIVE_SECONDS", 0.1)
    with closing(Database(url)) as database, open_site(database, tmp_path, max_runs=0) as site:
        issue = site.repo.open_issue("maintainer", "It breaks", "")
        for command in ("/agent help", "/agent status"):
            issue.comment("maintainer", command)
        worker = Worker(site.context, url)
        async with worker.working():
            for each in site.github.webhooks.wait():
                if each.event == "issue_comment":
                    await worker.queue.accept(each.guid, parse_event(each.event, each.payload))
            for each in await DBOS.list_workflows_async(name="delivery"):
                await asyncio.wait_for(until_it_succeeds(each.workflow_id), 60)
        assert (is_full, len(said(site, issue))) == ([], 2)


async def test_work_that_hangs_is_restarted_but_not_while_it_makes_progress(tmp_path, database):
    tries, steps = count(1), iter(range(30))

    async def hang_once(_):
        if next(tries) == 1:
            await hang()
        return "done"

    async def progress():
        return next(steps, -1)

    with open_site(database, tmp_path) as site:
        supervisor = Supervisor(site.context, None)
        supervisor.stall_seconds = 0.05
        assert await supervisor.run(hang_once, progress=progress) == "done"
    assert (next(tries), list(steps)) == (3, [])


async def test_a_process_that_does_no_runs_can_adopt_them(tmp_path, monkeypatch):
    url = f"sqlite:///{tmp_path}/reprobot.db"
    begun = asyncio.Event()

    async def begin(context, run, last_try):
        begun.set()
        await hang()

    monkeypatch.setattr(queue, "execute_run", begin)
    with closing(Database(url)) as database, open_site(database, tmp_path) as site:
        await site.context.store.runs.add(Run(id="7", delivery="d", label="", **WHERE))
        first = queue.Queue(site.context, url)
        async with first.running("gone"):
            await first.schedule_inbox("1/1", "d")
            await asyncio.wait_for(begun.wait(), 60)

        settings = site.context.settings.model_copy(update={"max_runs": 0})
        worker = Worker(replace(site.context, settings=settings), url)
        async with worker.working():
            assert (await worker.queue.count("ENQUEUED"))["runs"] == 1


async def test_it_is_not_ready_while_its_heartbeat_fails_or_its_disk_is_full(tmp_path, monkeypatch):
    url = f"sqlite:///{tmp_path}/reprobot.db"
    with closing(Database(url)) as database, open_site(database, tmp_path) as site:
        worker = Worker(site.context, url)
        async with worker.working():
            assert await worker.why_not_ready() is None
            with monkeypatch.context() as patch:
                patch.setattr("bot.service.workers.worker.LEAST_FREE_BYTES", 1 << 60)
                assert await worker.why_not_ready() == "the disk is full"
            worker._registry.beat = AsyncMock(side_effect=OSError("disk I/O error"))
            worker._timeout = 0.6
            await eventually(lambda: worker._registry.beat.called)
            assert await worker.why_not_ready() == "its heartbeat is not being stored"


async def test_a_chore_that_fails_is_named_in_the_log(tmp_path, database):
    def no_sandboxes(_):
        raise OSError("the disk is gone")

    with open_site(database, tmp_path) as site, capture_logs() as log:
        worker = Worker(replace(site.context, services_for=no_sandboxes), "")
        worker._adopt = worker.queue.restart_stuck = AsyncMock()
        worker._lease.renew(time.time())
        async with worker._periodic_tasks():
            await eventually(lambda: log)
    assert (log[0]["event"], log[0]["chore"]) == ("a chore failed", "sweep_machine")


@pytest.mark.parametrize(("slept", "alive"), [(0, ["me"]), (3600, ["me", "other"])])
async def test_a_worker_that_has_just_woken_declares_no_other_dead(tmp_path, slept, alive):
    url = f"sqlite:///{tmp_path}/reprobot.db"
    with closing(Database(url)) as database, open_site(database, tmp_path) as site:
        worker, roster = Worker(site.context, url), WorkerRegistry(database)
        (tmp_path / "workers").mkdir()
        await roster.join("other")
        await database.transact(lambda db: db.execute(update(tables.workers).values(seen_at=1)))
        await roster.join("me")
        worker._beating_since, worker._beat_at = time.monotonic() - 600, time.time() - slept
        async with worker.queue.running("me"):
            await worker._adopt()
        assert await roster.alive() == alive


async def until_it_succeeds(workflow):
    while (await DBOS.get_workflow_status_async(workflow)).status != "SUCCESS":  # noqa: ASYNC110
        await asyncio.sleep(0.05)
