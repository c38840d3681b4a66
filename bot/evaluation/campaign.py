"""A whole evaluation: running the samples that have no result yet, within a cap on cost."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from bot.domain import Reason
from bot.evaluation.results import ResultsFolder, SampleResult
from bot.evaluation.sample import Sample, final_outcome, is_outage
from bot.evaluation.summary import Unfinished

Key = tuple[str, int]
Watcher = Callable[[Key, SampleResult | Reason], None]
OUTAGES_TO_HALT = 3
_ROUNDING = 1e-9


class Campaign:
    def __init__(self, samples: Sequence[Sample], results: ResultsFolder) -> None:
        self._samples = samples
        self._results = results
        self._pending = {
            sample.key: sample
            for sample in samples
            if not ((old := results.records.get(sample.key)) and sample.is_settled_by(old))
        }
        self._spent = {(r.instance_id, r.sample): r.cost_usd for r in self.records}
        self._failures: dict[Key, Reason] = {}

    @property
    def records(self) -> list[SampleResult]:
        settled = (sample.key for sample in self._samples if sample.key not in self._pending)
        return [self._results.records[key] for key in settled]

    @property
    def spent(self) -> float:
        return sum(self._spent.values())

    async def run(self, *, at_once: int, max_usd: float, watch: Watcher) -> list[Unfinished]:
        ranked = [await self._job(sample, watch) for sample in self._pending.values()]
        jobs = [job for _, job in sorted(ranked, key=lambda pair: pair[0])]
        held = await run_jobs(jobs, at_once=at_once, usd=max_usd - self.spent)
        return [
            Unfinished(instance_id=key[0], sample=key[1], reason=reason, cost_usd=self._spent[key])
            for key in self._pending
            if (reason := self._failures.get(key, held))
        ]

    def write_predictions(self) -> list[Path]:
        records = [r for s in self._samples if (r := self._results.records.get(s.key))]
        return [
            self._results.write_predictions(number, (r for r in records if r.sample == number))
            for number in sorted({sample.number for sample in self._samples})
        ]

    async def _job(self, sample: Sample, watch: Watcher) -> tuple[int, "ScheduledSample"]:
        """Return a sample's rank and job. Paid-for work goes first, and likely failures last."""
        key, limits = sample.key, sample.setup.services.limits
        view = (await sample.journal()).view
        before = self._spent[key] = view.cost_usd
        is_over = final_outcome(view, limits) is not None
        may_spend = 0 if is_over else max(limits.usd - before, 0)
        rank = 0 if is_over else 3 if is_outage(view.just_ended) else 1 if view.events else 2
        job = ScheduledSample(
            lambda: self._finish(sample, watch), may_spend, lambda: self._spent[key] - before
        )
        return rank, job

    async def _finish(self, sample: Sample, watch: Watcher) -> Reason | None:
        journal = await sample.journal()
        result = await sample.finish(journal)
        self._spent[sample.key] = journal.view.cost_usd
        if isinstance(result, SampleResult):
            self._results.add(result)
            del self._pending[sample.key]
        else:
            self._failures[sample.key] = result
        watch(sample.key, result)
        return self._failures.get(sample.key)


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
