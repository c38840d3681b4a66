"""Counting the workers that die with a run, so that one run cannot keep killing them."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, nullcontext

import structlog

from bot.errors import ReprobotError
from bot.service.context import Context
from bot.store import Run

MOST_CRASHES = 3

log = structlog.get_logger()


class WorkerCrashed(ReprobotError):
    code = "worker_crashed"


def require_few_crashes(run: Run) -> None:
    if run.crashes >= MOST_CRASHES:
        raise WorkerCrashed("It got no further between them.")


class Claims:
    """Marks the runs that one worker has. A mark that another worker has left means a crash."""

    def __init__(self, context: Context) -> None:
        self._context = context
        # Runs that shared a process have the same count. One at a time, only the guilty one fails.
        self._last_chance = asyncio.Lock()

    @asynccontextmanager
    async def claim(self, run: Run, worker: str) -> AsyncIterator[None]:
        runs = self._context.store.runs
        run = await runs.fresh(run)
        if run.worker not in (None, worker):
            replies = await self._context.ledger.replies(run.id)
            crashes = run.crashes + 1 if replies == run.replies_at_crash else 1
            run = await runs.change(run, worker=None, crashes=crashes, replies_at_crash=replies)
            log.warning("its last worker died", crashes=crashes)
        async with self._last_chance if run.crashes == MOST_CRASHES - 1 else nullcontext():
            try:
                await runs.change(run, worker=worker)
                yield
            finally:
                await runs.change(run, worker=None)
