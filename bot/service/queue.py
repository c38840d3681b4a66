"""DBOS holds the work that is to be done. It only schedules: progress is in the journal."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager

import structlog
from dbos import DBOS, DBOSPortableJSONSerializer, SetEnqueueOptions, SetWorkflowID
from structlog.contextvars import bound_contextvars

from bot.github.transport import GitHubError
from bot.github.webhooks import IssuesEvent
from bot.service.admit import admit
from bot.service.advance import advance
from bot.service.context import Context
from bot.store import JournalConflict

DELIVERIES = "deliveries"
RUNS = "runs"
DELIVERIES_AT_ONCE = 8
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
            next_run = await DBOS.run_step_async({"name": "admit"}, self._admit, delivery_id, event)
            await start(next_run)
            # The next delivery for this issue can begin only once this workflow has ended.
            asyncio.get_running_loop().call_later(0.05, DBOS.wake_queue, DELIVERIES)

        @DBOS.workflow(name="run")
        async def run(run_id: str) -> None:
            await start(await DBOS.run_step_async({"name": "advance"}, self._advance, run_id))

        async def start(run_id: str | None) -> None:
            if run_id:
                with SetWorkflowID(f"run-{run_id}"):
                    await DBOS.enqueue_workflow_async(RUNS, run, run_id)
                DBOS.wake_queue(RUNS)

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
        # An issue's deliveries take turns, or two could each find a comment missing and post it.
        await DBOS.register_queue_async(
            DELIVERIES, worker_concurrency=DELIVERIES_AT_ONCE, partition_concurrency=1
        )
        await DBOS.register_queue_async(RUNS, worker_concurrency=self._max_runs)
        try:
            yield
        finally:
            DBOS.destroy(destroy_registry=True)

    async def accept(self, delivery_id: str, event: IssuesEvent) -> None:
        """Once this returns the delivery is on disk. One that is sent again is stored once."""
        stored = self._context.redact(event.model_dump_json())
        issue = f"{event.repository.id}/{event.issue.number}"
        async with self._one_write:
            with (
                SetWorkflowID(f"delivery-{delivery_id}"),
                SetEnqueueOptions(queue_partition_key=issue),
            ):
                await DBOS.enqueue_workflow_async(DELIVERIES, self._delivery, delivery_id, stored)
        DBOS.wake_queue(DELIVERIES)

    async def _admit(self, delivery_id: str, stored: str) -> str | None:
        event = IssuesEvent.model_validate_json(stored)
        with bound_contextvars(delivery=delivery_id):
            await _persistently(lambda: admit(self._context, delivery_id, event))
            log.info("delivery handled")
        return await self._next_run(event.repository.id, event.issue.number)

    async def _advance(self, run_id: str) -> str | None:
        runs = self._context.runs
        run = await runs.get(run_id)
        if not run:
            return None
        with bound_contextvars(delivery=run.delivery, run=run.id):
            await _persistently(lambda: advance(self._context, run_id))
        await runs.update(await runs.get(run_id) or run, finished=True)
        return await self._next_run(run.repository_id, run.number)

    async def _next_run(self, repository_id: int, number: int) -> str | None:
        """Only an issue's oldest unfinished run is ever queued, so its runs never overlap."""
        runs = await self._context.runs.on_issue(repository_id, number)
        return next((run.id for run in runs if not run.finished), None)


async def _persistently(work: Callable[[], Awaitable[None]]) -> None:
    """All work is safe to repeat, so an outage at GitHub only delays it."""
    for pause in (*OUTAGE_PAUSES, None):
        try:
            await work()
            return
        except JournalConflict:
            raise
        except Exception as error:
            if not (pause and isinstance(error, GitHubError) and error.uncertain):
                log.exception("gave up")
                return
            log.warning("waiting for GitHub", seconds=pause, error=str(error))
            await asyncio.sleep(pause)
