"""The work queues, on DBOS. DBOS only schedules: a run's progress is in its journal."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator, Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, contextmanager, suppress
from datetime import datetime
from functools import partial
from typing import Any

import structlog
from dbos import DBOS, DBOSPortableJSONSerializer, SetEnqueueOptions, SetWorkflowID, WorkflowStatus
from dbos import error as dbos_error
from sqlalchemy.exc import InterfaceError, OperationalError
from structlog.contextvars import bound_contextvars

from bot.github.webhooks import EVENTS, WebhookEvent, masked, subject
from bot.lease import Lease, LeaseExpired
from bot.locks import LEASE_SECONDS
from bot.service.context import Context
from bot.service.execute import abandon, execute_run
from bot.service.inbox import process_inbox
from bot.service.intake.receive import receive
from bot.service.workers.retry import Claims, Supervisor
from bot.store import DatabaseDown, Journal, Run
from sandbox import SandboxError

DELIVERIES = "deliveries"
RUNS = "runs"
UNASKED = "unasked"
"""The queue of the runs that no writer asked for, which so never take a writer's slot."""
INBOXES = "inboxes"
AT_ONCE = 32
"""Deliveries, and inboxes, handled at once per worker. Each rate-limited issue holds a slot."""
AT_ONCE_FOR_ONE = 8
GIVE_WAY_SECONDS = 5
DELIVERY_MINUTES = 3 * 24 * 60
"""How long a delivery is retried. While GitHub is down, we cannot even tell whom to answer."""

# DBOS's default is a hash of the code, which would strand every run in progress at an upgrade.
APPLICATION_VERSION = "1"

log = structlog.get_logger()


class Queue:
    def __init__(self, context: Context, database_url: str, lease: Lease | None = None) -> None:
        self._context = context
        self._database_url = database_url
        # SQLite is far slower when writers compete.
        self._writers = asyncio.Semaphore(4 if context.database.is_shared else 1)
        self._arriving = 0
        self._none_arriving = asyncio.Event()
        self._none_arriving.set()
        self._supervisor = Supervisor(context, lease)
        self._claims = Claims(context)
        self._worker = ""
        self._executing: list[str | None] = []
        """The ids of the workflows whose code is running in this process."""
        self._idle: set[str] = set()
        self._installation_slots: dict[int, asyncio.Semaphore] = defaultdict(
            lambda: asyncio.Semaphore(AT_ONCE_FOR_ONE)
        )

        # The names are stored with every workflow, so they must never change.
        @DBOS.workflow(name="delivery")
        async def delivery(delivery_id: str, event: str) -> None:
            with self._executing_in(DELIVERIES):
                step = DBOS.run_step_async({"name": "receive"}, self._receive, delivery_id, event)
                await schedule_inbox(await step, delivery_id)

        @DBOS.workflow(name="inbox")
        async def inbox(issue: str, delivery_id: str) -> None:
            with self._executing_in(INBOXES):
                step = DBOS.run_step_async(
                    {"name": "attend"}, self._process_inbox, issue, delivery_id
                )
                if found := await step:
                    run_id, attempt, installation, place, *named = found
                    queue = named[0] if named else RUNS  # an earlier release stored no queue
                    turn = SetEnqueueOptions(queue_partition_key=str(installation), priority=place)
                    with SetWorkflowID(_workflow_id(run_id, attempt)), turn:
                        await DBOS.enqueue_workflow_async(queue, run, run_id)
                    _wake(queue)

        @DBOS.workflow(name="run")
        async def run(run_id: str) -> None:
            with self._executing_in(RUNS, UNASKED):
                step = DBOS.run_step_async({"name": "advance"}, self._execute_run, run_id)
                issue, delivery_id = await step
                await schedule_inbox(issue, delivery_id)

        async def schedule_inbox(issue: str | None, delivery_id: str) -> None:
            if issue:
                with SetEnqueueOptions(queue_partition_key=issue):
                    await DBOS.enqueue_workflow_async(INBOXES, inbox, issue, delivery_id)
                _wake(INBOXES)

        self._delivery = delivery
        self.schedule_inbox = schedule_inbox
        """Queues the processing of an issue's inbox, which schedules its oldest unfinished run."""

    @asynccontextmanager
    async def running(self, worker: str) -> AsyncIterator[None]:
        """Process the queues. Work still running on exit is left for another worker to adopt."""
        settings, self._worker = self._context.settings, worker
        DBOS(
            config={
                "name": "reprobot",
                "system_database_url": self._database_url,
                "application_version": APPLICATION_VERSION,
                "executor_id": worker,
                "sys_db_pool_size": 8,
                "sys_db_idle_transaction_timeout_sec": LEASE_SECONDS,
                "serializer": DBOSPortableJSONSerializer(),  # the default is pickle
                "log_level": "WARNING",
            }
        )
        if not settings.max_runs:
            DBOS.listen_queues([DELIVERIES, INBOXES])
        async with self._context.database.lock("launch"):
            DBOS.launch()
            # Work on one issue is serialized, or two workflows could both post the same comment.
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
                await DBOS.register_queue_async(
                    UNASKED,
                    worker_concurrency=settings.max_unasked_runs,
                    partition_concurrency=settings.max_unasked_runs,
                )
        try:
            yield
        finally:
            await self._supervisor.leave()
            DBOS.destroy(destroy_registry=True)
            # DBOS made its executor the loop's default, and has now shut it down.
            asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor())

    async def adopt(self, workers: Collection[str]) -> None:
        """Requeue the unfinished workflows of these dead workers."""
        if adopted := await DBOS.recover_workflows_async(list(workers)):
            log.info("adopted", workers=list(workers), workflows=len(adopted))
            _wake(DELIVERIES, INBOXES, RUNS, UNASKED)

    async def holders(self) -> set[str]:
        """Return the ids of the workers, alive or dead, that have unfinished workflows."""
        found = await _workflows(status="PENDING")
        return {each.executor_id for each in found if each.executor_id}

    async def restart_stuck(self) -> None:
        """Requeue this worker's workflows that count as running, though their code has ended.

        That happens when DBOS cannot store a result, and the workflow would hold its slot forever.
        """
        pending = await _workflows(status="PENDING", executor_id=self._worker)
        idle = {each.workflow_id for each in pending} - set(self._executing)
        stuck, self._idle = idle & self._idle, idle - self._idle  # one may be about to start
        if stuck:
            log.warning("restarting stuck workflows", workflows=sorted(stuck))
            await DBOS.resume_workflows_async(list(stuck))

    async def revive(self) -> None:
        """Restart workflows that failed on database errors, and schedule runs that have none."""
        runs = self._context.store.runs
        for failed in await _workflows(status="ERROR"):
            log.warning("restarting a failed workflow", workflow=failed.workflow_id)
            await DBOS.rewind_workflow_async(failed.workflow_id)
        # Crashes are counted on the run's record. DBOS's count also includes clean restarts.
        for failed in await _workflows(name="run", status="MAX_RECOVERY_ATTEMPTS_EXCEEDED"):
            for run in await runs.find(id=failed.workflow_id.split("-")[1], finished=False):
                await runs.request_stop(run, "Its workers kept being restarted.")
            await DBOS.delete_workflows_async([failed.workflow_id])
        unfinished = await runs.find(finished=False)
        oldest = {issue_key(run.repository_id, run.issue): run for run in reversed(unfinished)}
        live = await _workflows(name="run", status=["ENQUEUED", "PENDING"])
        scheduled = {each.workflow_id for each in live}
        for issue, run in oldest.items():
            if _workflow_id(run.id, run.attempt) not in scheduled:
                await self.schedule_inbox(issue, run.delivery)

    async def count(self, status: str) -> dict[str, int]:
        """Count the workflows with this status (ENQUEUED or PENDING) in each queue."""
        names = [each.queue_name for each in await _workflows(status=status)]
        return {name: names.count(name) for name in (DELIVERIES, INBOXES, RUNS, UNASKED)}

    async def not_stored(self, deliveries: Collection[str]) -> set[str]:
        """Return the delivery ids, among these, that are not stored."""
        ids = [f"delivery-{each}" for each in deliveries]
        found = await _workflows(workflow_ids=ids) if ids else []
        return set(deliveries) - {each.workflow_id.removeprefix("delivery-") for each in found}

    async def forget(self, before: datetime) -> None:
        """Delete the record of finished work, and with it the deliveries' payloads."""
        while old := await _workflows(completed_before=before.isoformat(), limit=500):
            await DBOS.delete_workflows_async([each.workflow_id for each in old])

    async def accept(self, delivery_id: str, event: WebhookEvent) -> None:
        """Store a delivery, once however often it is sent. Raises DatabaseDown."""
        stored = masked(event, self._context.redact).model_dump_json()
        turn = SetEnqueueOptions(queue_partition_key=subject(event))
        try:
            async with self._storage_slot():
                with SetWorkflowID(f"delivery-{delivery_id}"), turn:
                    await DBOS.enqueue_workflow_async(
                        DELIVERIES, self._delivery, delivery_id, stored
                    )
        except (OperationalError, InterfaceError) as error:
            raise DatabaseDown(error) from error

    @asynccontextmanager
    async def _storage_slot(self) -> AsyncIterator[None]:
        """Wait for a slot to store a delivery. GitHub is waiting, so this goes before handling."""
        self._arriving += 1
        self._none_arriving.clear()
        try:
            async with self._writers:
                yield
        finally:
            self._arriving -= 1
            if not self._arriving:
                self._none_arriving.set()
                _wake(DELIVERIES)

    @contextmanager
    def _executing_in(self, *queues: str) -> Iterator[None]:
        self._executing.append(workflow := DBOS.workflow_id)
        try:
            yield
        finally:
            self._executing.remove(workflow)
        # The next workflow can take this slot only once this one has ended.
        asyncio.get_running_loop().call_later(0.05, _wake, *queues)

    async def _receive(self, delivery_id: str, stored: str) -> str | None:
        with suppress(TimeoutError):
            await asyncio.wait_for(self._none_arriving.wait(), GIVE_WAY_SECONDS)
        with bound_contextvars(delivery=delivery_id):
            with _logging_failure():
                event = EVENTS.validate_json(stored)
                async with self._installation_slots[event.installation.id]:
                    issue = await self._supervisor.run(
                        lambda last: receive(self._context, delivery_id, event, last_try=last),
                        minutes=DELIVERY_MINUTES,
                    )
                if issue:
                    return issue_key(event.repository.id, issue)
            log.info("delivery handled")
        return None

    async def _process_inbox(
        self, issue: str, delivery_id: str
    ) -> tuple[str, int, int, int, str] | None:
        (repository_id, number), run = map(int, issue.split("/")), None
        with bound_contextvars(delivery=delivery_id):
            with _logging_failure():
                run = await self._supervisor.run(
                    lambda last: process_inbox(self._context, repository_id, number, last_try=last),
                    minutes=DELIVERY_MINUTES,
                )
            log.info("delivery handled")
        if not run:
            return None
        queue = UNASKED if run.is_unasked else RUNS
        return run.id, run.attempt, run.installation, run.position, queue

    async def _execute_run(self, run_id: str) -> tuple[str, str]:
        context, supervisor = self._context, self._supervisor
        (run,) = await context.store.runs.find(id=run_id)
        progress = partial(Journal.length, context.database, run_id)
        with bound_contextvars(delivery=run.delivery, run=run.id):
            try:
                await supervisor.run(partial(self._try_to_execute, run), progress=progress)
            except Exception as error:
                log.exception("gave up")
                await supervisor.run(partial(self._abandon, run, error))
            await supervisor.run(partial(self._kill_sandboxes, run))
        return issue_key(run.repository_id, run.issue), run.delivery

    async def _try_to_execute(self, run: Run, is_last: bool) -> None:
        if await self._is_unfinished(run):
            async with self._claims.claim(run, self._worker):
                await execute_run(self._context, run, last_try=is_last)

    async def _abandon(self, run: Run, error: Exception, _: bool) -> None:
        if await self._is_unfinished(run):
            await abandon(self._context, run, error)

    async def _is_unfinished(self, run: Run) -> bool:
        """Check whether this attempt is unfinished. A later attempt has its own workflow."""
        now = await self._context.store.runs.fresh(run)
        return not now.finished and now.attempt == run.attempt

    async def _kill_sandboxes(self, run: Run, _: bool) -> None:
        """Kill the run's leftover sandboxes. A dead worker's last one may start after adoption."""
        if (await self._context.store.runs.fresh(run)).attempt == run.attempt:
            try:
                await self._context.services_for(run.repository).provider.kill_all({"run": run.id})
            except SandboxError as error:
                log.warning("could not look for sandboxes left over", error=str(error))


def issue_key(repository_id: int, number: int) -> str:
    return f"{repository_id}/{number}"


def _workflow_id(run_id: str, attempt: int) -> str:
    return f"run-{run_id}-{attempt}"


async def _workflows(**filters: Any) -> list[WorkflowStatus]:
    return await DBOS.list_workflows_async(load_input=False, load_output=False, **filters)


def _wake(*queues: str) -> None:
    for queue in queues:
        # This process may not listen to that queue, or may have stopped working meanwhile.
        with suppress(dbos_error.DBOSException):
            DBOS.wake_queue(queue)


@contextmanager
def _logging_failure() -> Iterator[None]:
    """Log an error that a restart would not fix, so that the workflow ends and frees its slot."""
    try:
        yield
    except Exception as error:
        if isinstance(error, DatabaseDown | LeaseExpired):
            raise
        log.exception("gave up")
