"""A whole evaluation: running the samples that have no result yet, then writing the predictions."""

from collections.abc import Callable, Sequence
from pathlib import Path

from bot.domain import Reason
from bot.evaluation.results import ResultsFolder, SampleResult
from bot.evaluation.sample import Sample
from bot.evaluation.schedule import ScheduledSample, run_jobs
from bot.evaluation.summary import Unfinished
from bot.evaluation.unattended import final_outcome, is_outage

Key = tuple[str, int]
Watcher = Callable[[Key, SampleResult | Reason], None]


class Campaign:
    def __init__(self, samples: Sequence[Sample], ledger: ResultsFolder) -> None:
        self._samples = samples
        self._ledger = ledger
        self._pending = {
            sample.key: sample
            for sample in samples
            if not ((old := ledger.records.get(sample.key)) and sample.is_settled_by(old))
        }
        self._spent = {(r.instance_id, r.sample): r.cost_usd for r in self.records}
        self._failures: dict[Key, Reason] = {}

    @property
    def records(self) -> list[SampleResult]:
        settled = (sample.key for sample in self._samples if sample.key not in self._pending)
        return [self._ledger.records[key] for key in settled]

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
        records = [r for s in self._samples if (r := self._ledger.records.get(s.key))]
        return [
            self._ledger.write_predictions(number, (r for r in records if r.sample == number))
            for number in sorted({sample.number for sample in self._samples})
        ]

    async def _job(self, sample: Sample, watch: Watcher) -> tuple[int, ScheduledSample]:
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
            self._ledger.add(result)
            del self._pending[sample.key]
        else:
            self._failures[sample.key] = result
        watch(sample.key, result)
        return self._failures.get(sample.key)
