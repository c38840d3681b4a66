"""Tests of the caps on runs that no writer asked for."""

import asyncio
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest

from bot.domain.events import AssistantTurn, Usage
from bot.errors import UsageError
from bot.service.active_run import DailyBudgetExceeded
from bot.service.execute import open_run
from bot.service.unasked import refuse_unasked, require_allowed
from bot.settings import Settings
from bot.store.unasked import UnaskedRuns
from tests import calc
from tests.service.parts import admitted, open_site

pytestmark = pytest.mark.anyio


@pytest.mark.parametrize(
    ("settings", "why"),
    [
        ({"sandbox": "e2b"}, None),
        ({"sandbox": "e2b", "unasked_runs": False}, "turned off"),
        ({"sandbox": "local"}, "REPROBOT_UNASKED_RUNS=true"),
        ({"sandbox": "container"}, "REPROBOT_UNASKED_RUNS=true"),
        ({"sandbox": "local", "unasked_runs": True}, None),
        ({"sandbox": "unconfined", "unasked_runs": True}, "never"),
    ],
)
def test_they_need_e2b_or_the_operators_consent(settings, why):
    found = Settings(**settings).why_no_unasked_runs
    assert why in found if why else found is None


async def test_a_run_that_is_not_allowed_is_neither_admitted_nor_executed(database, tmp_path):
    with open_site(database, tmp_path) as site:
        assert "need E2B" in await refuse_unasked(site.context, 1, "run", "ann")
        _, run = await admitted(site)
        with pytest.raises(UsageError, match="need E2B"):
            await require_allowed(site.context, run, calc.TASK)


async def test_they_are_capped_by_author_and_by_repository_for_the_day(database, tmp_path):
    caps = {"unasked_runs": True, "unasked_per_author": 2, "unasked_per_day": 3}
    with open_site(database, tmp_path, **caps) as site:
        at_once = (refuse_unasked(site.context, 1, f"ann {n}", "Ann") for n in range(5))
        answers = await asyncio.gather(*at_once)
        assert answers.count(None) == 2
        assert await refuse_unasked(site.context, 1, f"ann {answers.index(None)}", "ann") is None
        assert "This author" in await refuse_unasked(site.context, 2, "elsewhere", "ann")
        assert await refuse_unasked(site.context, 1, "bob", "bob") is None
        assert "This repository" in await refuse_unasked(site.context, 1, "cy", "cy")
        assert await refuse_unasked(site.context, 2, "cy", "cy") is None

        async with UnaskedRuns(database).editing() as stored:
            stored.day = datetime.now(UTC).date() - timedelta(days=1)
            del stored.runs["cy"]
        assert await refuse_unasked(site.context, 1, "next day", "ann") is None


async def test_they_spend_only_their_share_and_writers_keep_the_rest(database, tmp_path):
    with open_site(database, tmp_path, unasked_runs=True, daily_usd_per_repository=10) as site:
        writers, earlier, later = [
            await open_run(site.context, (await admitted(site))[1]) for _ in range(3)
        ]
        later = replace(later, task=later.task.model_copy(update={"is_unasked": True}))
        await require_allowed(site.context, earlier.run, earlier.task)

        await writers.journal.append(reply_costing(5))
        await later.require_daily_budget()
        await earlier.journal.append(reply_costing(2))
        with pytest.raises(DailyBudgetExceeded, match=r"\$2\.00 for runs that no maintainer"):
            await later.require_daily_budget()
        await writers.require_daily_budget()


def reply_costing(usd):
    return AssistantTurn(content=(), stop_reason="end_turn", usage=Usage(), cost_usd=usd)
