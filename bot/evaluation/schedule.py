"""Running samples concurrently, within a cap on their total cost."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass

from bot.domain import Reason

OUTAGES_TO_HALT = 3
_ROUNDING = 1e-9


@dataclass(frozen=True)
class ScheduledSample:
    work: Callable[[], Awaitable[Reason | None]]
    """Runs the sample, and returns the reason if it did not finish."""
    may_spend: float
    spent: Callable[[], float]
    """Returns the dollars spent since the job was created."""


async def run_jobs(jobs: Sequence[ScheduledSample], *, at_once: int, usd: float) -> Reason | None:
    """Run the jobs within the `usd` cap, and return the reason if some were not started.

    A job starts only when all that it may spend is available. One that the cap cut short would look
    like a failure of the agent.
    """
    waiting, outages = deque(jobs), list[Reason]()
    running: dict[asyncio.Future[Reason | None], ScheduledSample] = {}

    def may_start(job: ScheduledSample) -> bool:
        free = usd - sum(each.may_spend for each in running.values())
        is_paid_for = not job.may_spend or job.may_spend <= free + _ROUNDING
        return is_paid_for and len(running) < at_once and len(outages) < OUTAGES_TO_HALT

    try:
        while True:
            while waiting and may_start(waiting[0]):
                job = waiting.popleft()
                running[asyncio.ensure_future(job.work())] = job
            if not running:
                break
            done, _ = await asyncio.wait(running, return_when=asyncio.FIRST_COMPLETED)
            for future in done:
                usd -= running.pop(future).spent()
                reason = future.result()
                outages = [*outages, reason] if reason and reason.code == "model_error" else []
    finally:
        for future in running:
            future.cancel()
        await asyncio.gather(*running, return_exceptions=True)
    return _why_not_started(outages) if waiting else None


def _why_not_started(outages: Sequence[Reason]) -> Reason:
    if len(outages) >= OUTAGES_TO_HALT:
        detail = f"Not started, since the model failed for {len(outages)} samples in a row."
        return Reason(code="not_started", detail=detail)
    detail = "Not started, since --max-usd leaves less than one sample may spend."
    return Reason(code="cost_cap", detail=detail)
