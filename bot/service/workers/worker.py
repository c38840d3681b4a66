"""A worker process: its heartbeat, adopting dead workers' workflows, and periodic tasks."""

import asyncio
import os
import secrets
import shutil
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from typing import TypeVarTuple

import structlog

from bot.errors import ReprobotError
from bot.lease import Lease, using_lease
from bot.locks import locked, try_lock
from bot.service.context import Context
from bot.service.intake.catch_up import catch_up, first_start
from bot.service.publish import outbox
from bot.service.publish.status import post_queued
from bot.service.workers.cleanup import sweep_machine, sweep_shared
from bot.service.workers.metrics import MetricsCollector
from bot.service.workers.queue import Queue, issue_key
from bot.store import DatabaseDown, WorkerRegistry

Arguments = TypeVarTuple("Arguments")

TICK_SECONDS = 2.0
REVIVE_SECONDS = 15.0
SWEEP_SECONDS = 3600.0
LEAST_FREE_BYTES = 1 << 20

log = structlog.get_logger()


class DeclaredDead(ReprobotError):
    """Other workers have declared this process dead and adopted its runs."""

    code = "given_up"


class Worker:
    def __init__(self, context: Context, database_url: str) -> None:
        # The id leads with the start time, so the oldest worker sorts first and runs shared tasks.
        self.id = f"{time.time_ns() // 10**6}-{secrets.token_hex(4)}"
        # Shorter than the worker timeout, to leave time for a write that has just been allowed.
        self._lease = Lease(context.settings.worker_timeout * 2 / 3)
        self.queue = Queue(context, database_url, self._lease)
        self.context = context
        self._registry = WorkerRegistry(context.database)
        self._lock_dir = context.settings.data_dir / "workers"
        self._timeout = context.settings.worker_timeout
        self._beating_since: float | None = None
        self._beat_at = 0.0
        self._waiting: set[tuple[str, int]] = set()

    @asynccontextmanager
    async def working(self) -> AsyncIterator[asyncio.Task[None]]:
        """Run the worker. Yields a task that ends only if this process is declared dead."""
        self._lock_dir.mkdir(exist_ok=True)
        await first_start(self.context)
        async with locked(self._lock_dir / self.id):
            await self._registry.join(self.id)
            heart = asyncio.create_task(self._beat())
            try:
                async with self.queue.running(self.id), self._periodic_tasks():
                    yield heart
            finally:
                heart.cancel()
                with suppress(Exception):  # if this fails, the missed heartbeats mark it dead
                    await self._registry.dead(None, known=[self.id])

    async def why_not_ready(self) -> str | None:
        """Return what keeps this process from storing a delivery or doing work, if anything."""
        if shutil.disk_usage(self.context.settings.data_dir).free < LEAST_FREE_BYTES:
            return "the disk is full"
        try:
            is_listed = self.id in await asyncio.wait_for(self._registry.alive(), 5)
        except (DatabaseDown, TimeoutError):
            return "the database is out of reach"
        is_heard = is_listed and self._beating_since and self._lease.is_valid
        return None if is_heard else "its heartbeat is not being stored"

    async def collect_metrics(self) -> MetricsCollector:
        queued, running = [await self.queue.count(status) for status in ("ENQUEUED", "PENDING")]
        workers = len(await self._registry.alive())
        return MetricsCollector(await self.context.store.ledger.figures(), queued, running, workers)

    async def _beat(self) -> None:
        while True:
            sent_at = time.time()
            try:
                is_alive = await self._registry.beat(self.id)
            except Exception as error:
                log.warning("missed a heartbeat", error=repr(error))
                self._beating_since = None
                await asyncio.sleep(min(self._timeout / 6, 1))
                continue
            if not is_alive:
                self._lease.lose()
                raise DeclaredDead(
                    f"This process sent no heartbeat for over {self._timeout:g} s, so others have "
                    "adopted its runs. It has stopped, and should be started again."
                )
            self._beating_since = (
                self._has_recent_heartbeat() and self._beating_since
            ) or time.monotonic()
            self._beat_at = time.time()
            self._lease.renew(sent_at)
            await asyncio.sleep(self._timeout / 6)

    @asynccontextmanager
    async def _periodic_tasks(self) -> AsyncIterator[None]:
        context, queue, first = self.context, self.queue, self._is_leader
        await self._adopt()
        with using_lease(self._lease):
            tasks = [
                _every(TICK_SECONDS, self._adopt),
                _every(REVIVE_SECONDS, queue.restart_stuck),
                _every(SWEEP_SECONDS, sweep_machine, context),
                _every(TICK_SECONDS, self._announce_queued_runs, is_mine=first),
                _every(TICK_SECONDS, self._process_due_items, is_mine=first),
                _every(TICK_SECONDS, outbox.send_due, context, is_mine=first),
                _every(REVIVE_SECONDS, queue.revive, is_mine=first),
                _every(context.settings.catch_up_seconds, catch_up, context, queue, is_mine=first),
                _every(SWEEP_SECONDS, sweep_shared, context, queue, is_mine=first),
            ]
        try:
            yield
        finally:
            for task in tasks:
                task.cancel()

    async def _adopt(self) -> None:
        # After a database outage every worker has missed heartbeats, and needs time to send one.
        since = self._beating_since
        may_judge = (
            self._has_recent_heartbeat() and since and time.monotonic() - since > self._timeout / 2
        )
        local = self._dead_local_workers()
        dead = await self._registry.dead(self._timeout if may_judge else None, local)
        # A worker wrongly declared dead can take more work after it is unregistered. The holders
        # are read first, so that a worker that has just joined is not mistaken for one.
        if gone := await self.queue.holders() - set(await self._registry.alive()):
            await self.queue.adopt(gone)
        if dead:
            await self._registry.remove(dead)
        for name in local:
            (self._lock_dir / name).unlink(missing_ok=True)

    def _has_recent_heartbeat(self) -> bool:
        """Check that the last heartbeat is recent by the wall clock, which counts system sleep."""
        return abs(time.time() - self._beat_at) < self._timeout / 2

    def _dead_local_workers(self) -> list[str]:
        """Return this machine's dead workers, found at once: a lock dies with its process."""
        dead = []
        for path in self._lock_dir.iterdir():
            with suppress(FileNotFoundError), path.open() as file:
                if time.time() - os.fstat(file.fileno()).st_mtime > 1 and try_lock(file.fileno()):
                    dead.append(path.name)
        return dead

    async def _is_leader(self) -> bool:
        return (await self._registry.alive())[:1] == [self.id]

    async def _announce_queued_runs(self) -> None:
        """Schedule each run that has not started since the last check, and post "Queued".

        Such a run is waiting in the queue, or was resumed by `runs retry`.
        """
        runs = await self.context.store.runs.unannounced()
        earlier, self._waiting = self._waiting, {(run.id, run.attempt) for run in runs}
        for run in runs:
            if (run.id, run.attempt) in earlier:
                await self.queue.schedule_inbox(
                    issue_key(run.repository_id, run.issue), run.delivery
                )
                with suppress(TimeoutError):  # its installation may be under a rate limit
                    await asyncio.wait_for(post_queued(self.context, run), 5)

    async def _process_due_items(self) -> None:
        inbox = self.context.store.inbox
        for item in await inbox.find(taken=False):
            if item.not_before and item.is_due:
                await self.queue.schedule_inbox(
                    issue_key(item.repository_id, item.issue), item.delivery
                )
                await inbox.change(item, not_before=None)


async def _always() -> bool:
    return True


def _every(
    seconds: float,
    chore: Callable[[*Arguments], Awaitable[None]],
    *arguments: *Arguments,
    is_mine: Callable[[], Awaitable[bool]] = _always,
) -> asyncio.Task[None]:
    async def repeat() -> None:
        while True:
            pause = seconds
            try:
                if await is_mine():
                    await chore(*arguments)
                else:
                    pause = TICK_SECONDS
            except Exception as error:
                log.warning("a chore failed", chore=chore.__name__, error=repr(error))
                pause = min(seconds, 60)
            await asyncio.sleep(pause)

    return asyncio.create_task(repeat())
