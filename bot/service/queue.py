"""DBOS holds the work that is to be done. It only schedules: progress is in the journal."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from typing import TypeVar

import structlog
from dbos import DBOS, DBOSPortableJSONSerializer, SetEnqueueOptions, SetWorkflowID
from structlog.contextvars import bound_contextvars

from bot.github.transport import GitHubError
from bot.github.webhooks import EVENTS, WebhookEvent, subject
from bot.service.advance import advance
from bot.service.attend import attend
from bot.service.context import Context
from bot.service.receive import receive
from bot.store import JournalConflict

T = TypeVar("T")

DELIVERIES = "deliveries"
RUNS = "runs"
INBOXES = "inboxes"
AT_ONCE = 8
OUTAGE_PAUSES = (60, 300, 900, 3600, 3600)

# DBOS's default is a hash of the code, which would strand every run in progress at an upgrade.
APPLICATION_VERSION = "1"

log = structlog.get_logger()


class Queue:
    def __init__(self, context: Context, database_url: str, max_runs: int) -> None:
        self._context = context
        self._database_url = database_url
        self._max_runs = max_runs
        self._one_write = asyncio.Semaphore(1)  # SQLite is far slower when writers compete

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
            stint = await DBOS.run_step_async({"name": "attend"}, self._attend, issue, delivery_id)
            if stint:
                with SetWorkflowID(f"run-{stint}"):
                    await DBOS.enqueue_workflow_async(RUNS, run, stint.partition("-")[0])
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

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """Work on the queues, beginning with whatever an earlier process left unfinished."""
        DBOS(
            config={
                "name": "reprobot",
                "system_database_url": self._database_url,
                "application_version": APPLICATION_VERSION,
                "serializer": DBOSPortableJSONSerializer(),  # the default is pickle
                "log_level": "WARNING",
            }
        )
        DBOS.launch()
        # Work on one issue takes turns, or two could each find a comment missing and post it.
        for name in (DELIVERIES, INBOXES):
            await DBOS.register_queue_async(
                name, worker_concurrency=AT_ONCE, partition_concurrency=1
            )
        await DBOS.register_queue_async(RUNS, worker_concurrency=self._max_runs)
        try:
            yield
        finally:
            DBOS.destroy(destroy_registry=True)

    async def accept(self, delivery_id: str, event: WebhookEvent) -> None:
        """Once this returns the delivery is on disk. One that is sent again is stored once."""
        stored = self._context.redact(event.model_dump_json())
        async with self._one_write:
            with (
                SetWorkflowID(f"delivery-{delivery_id}"),
                SetEnqueueOptions(queue_partition_key=subject(event)),
            ):
                await DBOS.enqueue_workflow_async(DELIVERIES, self._delivery, delivery_id, stored)
        DBOS.wake_queue(DELIVERIES)

    async def _receive(self, delivery_id: str, stored: str) -> str | None:
        event = EVENTS.validate_json(stored)
        with bound_contextvars(delivery=delivery_id):
            issue = await _persistently(lambda: receive(self._context, delivery_id, event))
            if issue is None:
                log.info("delivery handled")
                return None
        return f"{event.repository.id}/{issue}"

    async def _attend(self, issue: str, delivery_id: str) -> str | None:
        repository_id, number = map(int, issue.split("/"))
        with bound_contextvars(delivery=delivery_id):
            run = await _persistently(lambda: attend(self._context, repository_id, number))
            log.info("delivery handled")
        return f"{run.id}-{run.stint}" if run else None

    async def _advance(self, run_id: str) -> tuple[str, str]:
        runs = self._context.store.runs
        (run,) = await runs.find(id=run_id)
        with bound_contextvars(delivery=run.delivery, run=run.id):
            if not run.finished:
                await _persistently(lambda: advance(self._context, run))
        now = await runs.fresh(run)
        if not now.finished and now.stint == run.stint:  # or it would block its issue for ever
            await runs.change(run, finished=True, outcome="failed")
        return f"{run.repository_id}/{run.issue}", run.delivery


def _wake_after_this(queue: str) -> None:
    """What waits for this workflow's place can begin only once it has ended."""
    asyncio.get_running_loop().call_later(0.05, DBOS.wake_queue, queue)


async def _persistently(work: Callable[[], Awaitable[T]]) -> T | None:
    """All work is safe to repeat, so an outage at GitHub only delays it."""
    for pause in (*OUTAGE_PAUSES, None):
        try:
            return await work()
        except JournalConflict:
            raise
        except Exception as error:
            if not (pause and isinstance(error, GitHubError) and error.uncertain):
                log.exception("gave up")
                break
            log.warning("waiting for GitHub", seconds=pause, error=str(error))
            await asyncio.sleep(pause)
    return None
