"""Retries of whole runs and deliveries, after a transient fault or a hang.

Single requests are retried first, by the policy in sandbox/retry.py. `/agent retry` is a command.
"""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

import structlog

from bot.errors import ReprobotError, is_transient
from bot.lease import Lease, LeaseLost, using_lease
from bot.service.context import Context
from sandbox.retry import RetryPolicy

T = TypeVar("T")
Work = Callable[[bool], Awaitable[T]]
"""A unit of work. Its argument is true on the last try, when it must report a failure to users."""
Progress = Callable[[], Awaitable[int]]

WORK_RETRY_FACTOR = 15
"""How many times longer work is retried than a single request, unless the caller gives minutes."""
WIND_DOWN_SECONDS = 10
STALL_MINUTES = 90.0
"""The least time without progress before work counts as hung. It outlasts GitHub's rate limits."""

log = structlog.get_logger()


class Interrupted(ReprobotError):
    """The work hung or was cancelled, though nobody had asked for it to stop."""

    code = "internal_error"
    is_transient = True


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
        """Run the work with retries, and return its result or raise the error of its last try.

        It counts as hung if `progress` gives the same number for `stall_seconds`. If this process
        is shutting down, the call never returns, so that the queue records no result.
        """
        with using_lease(self._lease):
            attempt = partial(self._try_once, work, progress)
            return await with_retries(self._context.settings.retry, attempt, minutes)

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


async def with_retries(requests: RetryPolicy, work: Work[T], minutes: float | None = None) -> T:
    """Retry the work on transient faults, and make a last try at the deadline."""
    policy = replace(
        requests, minutes=minutes or requests.minutes * WORK_RETRY_FACTOR, first_wait=1
    )
    try:
        return await policy.call(lambda: work(False), what="work", is_transient=is_transient)
    except Exception as error:
        if not is_transient(error):
            raise
    return await work(True)
