"""DBOS holds the work that is to be done. It only schedules: progress is in the journal."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable, Collection
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, suppress
from datetime import UTC, datetime
from functools import partial
from typing import Any, TypeVar

import structlog
from dbos import DBOS, DBOSPortableJSONSerializer, SetEnqueueOptions, SetWorkflowID, WorkflowStatus
from dbos import error as dbos_error
from structlog.contextvars import bound_contextvars

from bot.github.webhooks import EVENTS, WebhookEvent, subject
from bot.service.advance import advance
from bot.service.attend import attend
from bot.service.context import Context
from bot.service.patience import Interrupted, persistently
from bot.service.receive import receive

T = TypeVar("T")

DELIVERIES = "deliveries"
RUNS = "runs"
INBOXES = "inboxes"
AT_ONCE = 32
"""Deliveries. An installation that is waiting out a rate limit holds one place for each issue."""
AT_ONCE_FOR_ONE = 8
WIND_DOWN_SECONDS = 10
GIVE_WAY_SECONDS = 5

# DBOS's default is a hash of the code, which would strand every run in progress at an upgrade.
APPLICATION_VERSION = "1"

log = structlog.get_logger()


class Queue:
    def __init__(self, context: Context, database_url: str) -> None:
        self._context = context
        self._database_url = database_url
        # SQLite is far slower when writers compete.
        self._writers = asyncio.Semaphore(4 if context.database.is_shared else 1)
        self._arriving = 0
        self._calm = asyncio.Event()
        self._calm.set()
        self._at_work: set[asyncio.Future[Any]] = set()
        self._leaving = False
        self._shares: dict[int, asyncio.Semaphore] = defaultdict(
            lambda: asyncio.Semaphore(AT_ONCE_FOR_ONE)
        )

        # The names are stored with every workflow, so they must never change.
        @DBOS.workflow(name="delivery")
        async def delivery(delivery_id: str, event: str) -> None:
            issue = await DBOS.run_step_async(
                {"name": "receive"}, self._receive, delivery_id, event
            )
            await look_at(issue, delivery_id)
            _wake_after_this(DELIVERIES)

        @DBOS.workflow(name="inbox")
        async def inbox(issue: str, delivery_id: str) -> None:
            found = await DBOS.run_step_async({"name": "attend"}, self._attend, issue, delivery_id)
            if found:
                run_id, stint, installation, position = found
                turn = SetEnqueueOptions(queue_partition_key=str(installation), priority=position)
                with SetWorkflowID(_workflow_id(run_id, stint)), turn:
                    await DBOS.enqueue_workflow_async(RUNS, run, run_id)
                if context.settings.max_runs:  # or this process does not listen to that queue
                    DBOS.wake_queue(RUNS)
            _wake_after_this(INBOXES)

        @DBOS.workflow(name="run")
        async def run(run_id: str) -> None:
            issue, delivery_id = await DBOS.run_step_async(
                {"name": "advance"}, self._advance, run_id
            )
            await look_at(issue, delivery_id)
            _wake_after_this(RUNS)

        async def look_at(issue: str | None, delivery_id: str) -> None:
            if issue:
                with SetEnqueueOptions(queue_partition_key=issue):
                    await DBOS.enqueue_workflow_async(INBOXES, inbox, issue, delivery_id)
                DBOS.wake_queue(INBOXES)

        self._delivery = delivery
        self.look_at = look_at
        """Have an issue's inbox attended to, and its oldest unfinished run scheduled."""

    @asynccontextmanager
    async def running(self, worker: str) -> AsyncIterator[None]:
        """Work on the queues. What is under way at the end is left for another worker to adopt."""
        settings = self._context.settings
        DBOS(
            config={
                "name": "reprobot",
                "system_database_url": self._database_url,
                "application_version": APPLICATION_VERSION,
                "executor_id": worker,
                "sys_db_pool_size": 8,
                "serializer": DBOSPortableJSONSerializer(),  # the default is pickle
                "log_level": "WARNING",
            }
        )
        if not settings.max_runs:
            DBOS.listen_queues([DELIVERIES, INBOXES])
        async with self._context.database.lock("launch"):
            DBOS.launch()
            # Work on one issue takes turns, or two could each find a comment missing and post it.
            for name in (DELIVERIES, INBOXES):
                await DBOS.register_queue_async(
                    name, worker_concurrency=AT_ONCE, partition_concurrency=1
                )
            if settings.max_runs:
                overall = settings.max_runs_overall
                await DBOS.register_queue_async(
                    RUNS,
                    global_concurrency=overall,
                    worker_concurrency=min(settings.max_runs, overall),
                    partition_concurrency=min(settings.max_runs_per_installation, overall),
                )
        try:
            yield
        finally:
            self._leaving = True
            for task in self._at_work:
                task.cancel()
            if self._at_work:  # so that their sandboxes are killed
                await asyncio.wait(self._at_work, timeout=WIND_DOWN_SECONDS)
            DBOS.destroy(destroy_registry=True)
            # DBOS made its own the loop's, and has now shut it down.
            asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor())

    async def adopt(self, workers: Collection[str]) -> None:
        """Put what they had begun back in the queues."""
        if adopted := await DBOS.recover_workflows_async(list(workers)):
            log.info("adopted", workers=list(workers), workflows=len(adopted))
            for name in (DELIVERIES, INBOXES, RUNS):
                DBOS.wake_queue(name)

    async def holders(self) -> set[str]:
        """The workers, alive or not, that have begun something and not finished it."""
        found = await _workflows(status="PENDING")
        return {each.executor_id for each in found if each.executor_id}

    async def revive(self) -> None:
        """Schedule any run that has no workflow left, as after a long outage of the database."""
        runs = self._context.store.runs
        statuses = ["ERROR", "MAX_RECOVERY_ATTEMPTS_EXCEEDED"]
        for failed in await _workflows(name="run", status=statuses):
            if failed.status != "ERROR":
                for run in await runs.find(id=failed.workflow_id.split("-")[1], finished=False):
                    await runs.change(run, stop="Its workers kept dying.")
            await DBOS.delete_workflows_async([failed.workflow_id])
        unfinished = await runs.find(finished=False)
        oldest = {issue_key(run.repository_id, run.issue): run for run in reversed(unfinished)}
        live = await _workflows(name="run", status=["ENQUEUED", "PENDING"])
        scheduled = {each.workflow_id for each in live}
        for issue, run in oldest.items():
            if _workflow_id(run.id, run.stint) not in scheduled:
                await self.look_at(issue, run.delivery)

    async def count(self, status: str) -> dict[str, int]:
        """How many are ENQUEUED, or PENDING, in each queue."""
        names = [each.queue_name for each in await _workflows(status=status)]
        return {name: names.count(name) for name in (DELIVERIES, INBOXES, RUNS)}

    async def not_stored(self, deliveries: Collection[str]) -> set[str]:
        """Those of the deliveries' ids that have never been accepted."""
        ids = [f"delivery-{each}" for each in deliveries]
        found = await _workflows(workflow_ids=ids) if ids else []
        return set(deliveries) - {each.workflow_id.removeprefix("delivery-") for each in found}

    async def forget(self, before: datetime) -> None:
        """Delete the record of finished work, and with it the deliveries' payloads."""
        while old := await _workflows(completed_before=before.isoformat(), limit=500):
            await DBOS.delete_workflows_async([each.workflow_id for each in old])

    async def accept(self, delivery_id: str, event: WebhookEvent) -> None:
        """Once this returns the delivery is on disk. One that is sent again is stored once."""
        stored = self._context.redact(event.model_dump_json())
        async with self._turn_to_store():
            with (
                SetWorkflowID(f"delivery-{delivery_id}"),
                SetEnqueueOptions(queue_partition_key=subject(event)),
            ):
                await DBOS.enqueue_workflow_async(DELIVERIES, self._delivery, delivery_id, stored)

    @asynccontextmanager
    async def _turn_to_store(self) -> AsyncIterator[None]:
        """GitHub waits for a delivery to be stored, so in a burst that goes before handling it."""
        self._arriving += 1
        self._calm.clear()
        try:
            async with self._writers:
                yield
        finally:
            self._arriving -= 1
            if not self._arriving:
                self._calm.set()
                DBOS.wake_queue(DELIVERIES)

    async def _receive(self, delivery_id: str, stored: str) -> str | None:
        with suppress(TimeoutError):
            await asyncio.wait_for(self._calm.wait(), GIVE_WAY_SECONDS)
        event = EVENTS.validate_json(stored)
        with bound_contextvars(delivery=delivery_id):
            async with self._shares[event.installation.id]:
                issue = await self._do(lambda _: receive(self._context, delivery_id, event))
            if issue is None:
                log.info("delivery handled")
                return None
        return issue_key(event.repository.id, issue)

    async def _attend(self, issue: str, delivery_id: str) -> tuple[str, int, int, int] | None:
        repository_id, number = map(int, issue.split("/"))
        with bound_contextvars(delivery=delivery_id):
            run = await self._do(lambda _: attend(self._context, repository_id, number))
            log.info("delivery handled")
        return (run.id, run.stint, run.installation, run.position) if run else None

    async def _advance(self, run_id: str) -> tuple[str, str]:
        runs = self._context.store.runs
        (run,) = await runs.find(id=run_id)
        with bound_contextvars(delivery=run.delivery, run=run.id):
            if not run.finished:
                await self._do(lambda last: advance(self._context, run, last_try=last))
        now = await runs.fresh(run)
        if not now.finished and now.stint == run.stint:  # or it would block its issue for ever
            await runs.change(run, finished=True, finished_at=datetime.now(UTC), outcome="failed")
            await self._context.ledger.add({("runs", "failed"): 1, ("errors", "gave_up"): 1})
        if now.stint == run.stint:  # a dead worker's last sandbox may start after its adoption
            await self._context.means_for(run.repository).provider.kill_all({"run": run.id})
        return issue_key(run.repository_id, run.issue), run.delivery

    async def _do(self, work: Callable[[bool], Awaitable[T]]) -> T | None:
        return await persistently(partial(self._try, work))

    async def _try(self, work: Callable[[bool], Awaitable[T]], is_last: bool) -> T:
        """If this process is leaving it never returns, so that DBOS records no result."""
        await self._stay_if_leaving()
        task = asyncio.ensure_future(work(is_last))
        self._at_work.add(task)
        task.add_done_callback(self._at_work.discard)
        try:
            await asyncio.wait([task])
        finally:
            task.cancel()
        await self._stay_if_leaving()
        if task.cancelled():
            raise Interrupted
        return task.result()

    async def _stay_if_leaving(self) -> None:
        if self._leaving:
            await asyncio.Event().wait()


def issue_key(repository_id: int, number: int) -> str:
    return f"{repository_id}/{number}"


def _workflow_id(run_id: str, stint: int) -> str:
    return f"run-{run_id}-{stint}"


async def _workflows(**filters: Any) -> list[WorkflowStatus]:
    return await DBOS.list_workflows_async(load_input=False, load_output=False, **filters)


def _wake_after_this(queue: str) -> None:
    """What waits for this workflow's place can begin only once it has ended."""

    def wake() -> None:
        with suppress(dbos_error.DBOSException):  # this process has stopped working meanwhile
            DBOS.wake_queue(queue)

    asyncio.get_running_loop().call_later(0.05, wake)
