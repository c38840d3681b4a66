"""Counting the workers that crash during a run, so that one run cannot keep killing them."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import structlog

from bot.errors import ReprobotError
from bot.service.context import Context
from bot.store import Run

MOST_CRASHES = 3
_POLL_SECONDS = 2

log = structlog.get_logger()


class WorkerCrashed(ReprobotError):
    code = "worker_crashed"


def require_few_crashes(run: Run) -> None:
    if run.crashes >= MOST_CRASHES:
        raise WorkerCrashed("The run made no progress between the crashes.")


class Claims:
    """One worker's claims on the runs that it executes. Another's leftover claim means a crash."""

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
