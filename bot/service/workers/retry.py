"""Retries of whole runs and deliveries, after a transient fault, a hang or a worker's crash.

Single requests are retried first, by the policy in sandbox/retry.py. `/agent retry` is a command.
"""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

import structlog

from bot.errors import ReprobotError, is_transient
from bot.lease import Lease, LeaseLost, using_lease
from bot.service.context import Context
from bot.store import Run

T = TypeVar("T")
Work = Callable[[bool], Awaitable[T]]
"""A unit of work. Its argument is true on the last try, when it must report a failure to users."""
Progress = Callable[[], Awaitable[int]]

WORK_RETRY_FACTOR = 15
"""How many times longer work is retried than a single request, unless the caller gives minutes."""
WIND_DOWN_SECONDS = 10
STALL_MINUTES = 90.0
"""The least time without progress before work counts as hung. It outlasts GitHub's rate limits."""
MOST_CRASHES = 3
_POLL_SECONDS = 2

log = structlog.get_logger()


class Interrupted(ReprobotError):
    """The work hung or was cancelled, though nobody had asked for it to stop."""

    code = "internal_error"
    is_transient = True


class WorkerCrashed(ReprobotError):
    code = "worker_crashed"


async def _no_progress() -> int:
    return 0


class Supervisor:
    """Runs work as tasks that are retried, restarted if they hang, and cancelled on exit."""

    def __init__(self, context: Context, lease: Lease | None) -> None:
        self._context = context
        self._lease = lease
        self._tasks: set[asyncio.Future[Any]] = set()
        self._is_shutting_down = False
        settings = context.settings
        self.stall_seconds = 60 * max(
            STALL_MINUTES, 2 * settings.budget_minutes, 2 * settings.retry_minutes
        )

    async def run(
        self, work: Work[T], *, progress: Progress = _no_progress, minutes: float | None = None
    ) -> T:
        """Run the work, retrying it on transient faults, and make a last try at the deadline.

        It counts as hung if `progress` gives the same number for `stall_seconds`. If this process
        is shutting down, the call never returns, so that the queue records no result.
        """
        requests = self._context.settings.retry
        minutes = minutes or requests.minutes * WORK_RETRY_FACTOR
        policy = replace(requests, minutes=minutes, first_wait=1)
        attempt = partial(self._try_once, work, progress)
        with using_lease(self._lease):
            try:
                return await policy.call(
                    lambda: attempt(is_last=False), what="work", is_transient=is_transient
                )
            except Exception as error:
                if not is_transient(error):
                    raise
            return await attempt(is_last=True)

    async def leave(self) -> None:
        """Cancel all work, and give it a moment to kill its sandboxes."""
        self._is_shutting_down = True
        for task in self._tasks:
            task.cancel()
        if self._tasks:
            await asyncio.wait(self._tasks, timeout=WIND_DOWN_SECONDS)

    async def _try_once(self, work: Work[T], progress: Progress, is_last: bool) -> T:
        if self._is_shutting_down:
            await _wait_forever()
        task = asyncio.ensure_future(work(is_last))
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        try:
            await self._until_done_or_hung(task, progress)
        finally:
            task.cancel()
        await asyncio.wait([task], timeout=WIND_DOWN_SECONDS)
        has_result = task.done() and not task.cancelled()
        if self._is_shutting_down or (has_result and isinstance(task.exception(), LeaseLost)):
            await _wait_forever()
        if not has_result:
            raise Interrupted("The run hung, or was cancelled unexpectedly.")
        return task.result()

    async def _until_done_or_hung(self, task: asyncio.Future[T], progress: Progress) -> None:
        reached, quiet = None, 0
        while quiet < 10:
            if (await asyncio.wait([task], timeout=self.stall_seconds / 10))[0]:
                return
            before, reached = reached, await progress()
            quiet = quiet + 1 if reached == before else 0
        log.error("restarting work that has hung", minutes=round(self.stall_seconds / 60))


async def _wait_forever() -> None:
    await asyncio.Event().wait()


def require_few_crashes(run: Run) -> None:
    if run.crashes >= MOST_CRASHES:
        raise WorkerCrashed("The run made no progress between the crashes.")


class Claims:
    """One worker's claims on the runs that it executes. Another's leftover claim means a crash.

    Crashes are counted so that one run cannot keep killing workers.
    """

    def __init__(self, context: Context) -> None:
        self._context = context
        self._suspect: Run | None = None
        """The run in this process that will fail if it crashes once more."""

    @asynccontextmanager
    async def claim(self, run: Run, worker: str) -> AsyncIterator[None]:
        runs = self._context.store.runs
        run = await runs.fresh(run)
        if run.worker not in (None, worker):
            run = await runs.record_crash(run, await self._progress(run))
            log.warning("its last worker died", crashes=run.crashes)
        try:
            if run.crashes == MOST_CRASHES - 1:
                await self._become_suspect(run)
            await runs.claim(run, worker)
            yield
        finally:
            if self._suspect is run:
                self._suspect = None
            await runs.release(run)

    async def _become_suspect(self, run: Run) -> None:
        """Make this run the suspect, once any other suspect has ended or made progress.

        Runs that shared a process have the same crash count. Run one at a time, only the one that
        causes the crash fails.
        """
        while other := self._suspect:
            if (await self._context.store.runs.fresh(run)).stop:
                return
            is_cleared = await self._progress(other) != other.progress_at_crash
            if is_cleared and self._suspect is other:
                break
            await asyncio.sleep(_POLL_SECONDS)
        self._suspect = run

    async def _progress(self, run: Run) -> int:
        return (await self._context.journal_of(run.id)).view.progress
