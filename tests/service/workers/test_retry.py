"""Tests of counting the workers that crash during a run."""

import asyncio

import pytest

from bot.domain.events import AssistantTurn, CommandRan, StageBegan, Usage
from bot.service.workers.retry import Claims, WorkerCrashed, require_few_crashes
from tests.service.parts import admitted, open_site

pytestmark = pytest.mark.anyio

REPLY = AssistantTurn(content=(), stop_reason="end_turn", usage=Usage(), cost_usd=0.1)


@pytest.fixture
def site(database, tmp_path):
    with open_site(database, tmp_path) as site:
        yield site


async def adopt_from_dead_workers(site, run):
    runs = site.context.store.runs
    await runs.claim(run, "dead")
    async with Claims(site.context).claim(run, "me"):
        return await runs.fresh(run)


async def on_its_last_chance(site):
    _, run = await admitted(site)
    await adopt_from_dead_workers(site, run)
    return await adopt_from_dead_workers(site, run)


async def test_the_third_death_fails_the_run(site):
    _, run = await admitted(site)
    for _ in range(2):
        require_few_crashes(await adopt_from_dead_workers(site, run))
    with pytest.raises(WorkerCrashed):
        require_few_crashes(await adopt_from_dead_workers(site, run))


def ran(purpose):
    return CommandRan(
        by="harness", purpose=purpose, command="true", exit_code=0, output="", seconds=1
    )


@pytest.mark.parametrize(
    ("event", "crashes"),
    [
        (REPLY, 1),
        (ran("tests"), 1),
        (StageBegan(stage="prove"), 1),
        (ran("set-up"), 3),
        (StageBegan(stage="prepare"), 3),
    ],
)
async def test_only_a_run_that_gets_further_starts_its_count_again(site, event, crashes):
    _, run = await admitted(site)
    journal = await site.context.journal_of(run.id)
    for each in (StageBegan(stage="prepare"), ran("set-up"), REPLY):
        await journal.append(each)
    for _ in range(2):
        await adopt_from_dead_workers(site, run)
    await journal.append(event)

    assert (await adopt_from_dead_workers(site, run)).crashes == crashes


async def test_an_orderly_stop_is_no_crash(site):
    _, run = await admitted(site)
    claims, runs = Claims(site.context), site.context.store.runs
    with pytest.raises(asyncio.CancelledError):
        async with claims.claim(run, "first"):
            raise asyncio.CancelledError
    async with claims.claim(run, "second"):
        now = await runs.fresh(run)

    assert (now.worker, now.crashes) == ("second", 0)


async def test_runs_on_their_last_chance_continue_one_at_a_time(site):
    claims, runs = Claims(site.context), site.context.store.runs
    both = [await on_its_last_chance(site) for _ in "ab"]

    async def claimed_meanwhile(run):
        async with claims.claim(run, "me"):
            await asyncio.sleep(0.1)
            return [each.id for each in await runs.find() if each.worker]

    assert await asyncio.gather(*map(claimed_meanwhile, both)) == [[run.id] for run in both]


@pytest.mark.parametrize("news", ["a stop", "a reply"])
async def test_the_wait_for_a_last_chance_ends_early(site, news):
    claims, runs = Claims(site.context), site.context.store.runs
    first, second = [await on_its_last_chance(site) for _ in "ab"]
    async with claims.claim(first, "me"):
        if news == "a stop":
            await site.context.store.runs.request_stop(second, "Enough.")
        else:
            await (await site.context.journal_of(first.id)).append(REPLY)
        async with asyncio.timeout(60), claims.claim(second, "me"):
            assert (await runs.fresh(second)).worker == "me"
