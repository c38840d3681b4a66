import asyncio
import math

import pytest

from bot.domain import Reason
from bot.evaluation.campaign import ScheduledSample, run_jobs
from tests.sandbox.support import eventually

pytestmark = pytest.mark.anyio


class Bench:
    def __init__(self):
        self.running = self.most = self.ended = 0

    def job(self, *, may_spend=5, spends=1, fails=None, seconds=0):
        async def work():
            self.running += 1
            self.most = max(self.most, self.running)
            try:
                await asyncio.sleep(seconds)
            finally:
                self.running -= 1
            self.ended += 1
            return fails and Reason(code=fails, detail="")

        return ScheduledSample(work, may_spend, lambda: spends)


@pytest.fixture
def bench():
    return Bench()


async def test_so_many_run_at_once(bench):
    assert await run_jobs([bench.job()] * 7, at_once=3, usd=math.inf) is None
    assert (bench.most, bench.ended) == (3, 7)


async def test_a_job_starts_only_when_its_whole_budget_is_free(bench):
    held = await run_jobs([bench.job()] * 20, at_once=9, usd=11)

    assert (held.code, bench.most, bench.ended) == ("cost_cap", 2, 7)


async def test_what_costs_nothing_runs_over_the_cap(bench):
    assert await run_jobs([bench.job(may_spend=0, spends=0)], at_once=1, usd=-1) is None


async def test_only_a_model_that_keeps_failing_halts_the_rest(bench):
    bad, other = bench.job(fails="model_error"), bench.job(fails="usage")

    held = await run_jobs([bad, bad, other, bad, bad, bad, other], at_once=1, usd=math.inf)

    assert (held.code, bench.ended) == ("not_started", 6)


async def test_no_job_outlives_an_interruption(bench):
    jobs = asyncio.create_task(run_jobs([bench.job(seconds=999)] * 3, at_once=2, usd=99))
    await eventually(lambda: bench.running == 2)
    jobs.cancel()
    with pytest.raises(asyncio.CancelledError):
        await jobs

    assert (bench.most, bench.running, bench.ended) == (2, 0, 0)
