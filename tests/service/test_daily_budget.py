"""Tests that the daily budget holds for every model that a run may call."""

from dataclasses import replace
from types import SimpleNamespace

import pytest

from bot.agent.budget import RunLimits
from bot.run import RunServices
from bot.service.active_run import DailyBudgetExceeded
from bot.service.execute import open_run
from tests.service.parts import admitted, open_site

pytestmark = pytest.mark.anyio


async def test_no_model_is_called_once_it_is_spent(database, tmp_path, monkeypatch):
    async def spent_since(self, midnight):
        return {0: 1e6}

    monkeypatch.setattr("bot.store.ledger.Ledger.spent_since", spent_since)
    model = SimpleNamespace(name="any", retry=None, fallback=None)
    given = RunServices(None, model, RunLimits(), reviewer=model, stronger=model)
    with open_site(database, tmp_path) as site:
        _, run = await admitted(site)
        active = await open_run(replace(site.context, services_for=lambda _: given), run)
        services = active.services
        for each in (services.model, services.reviewer, services.stronger):
            with pytest.raises(DailyBudgetExceeded):
                await each.reply("", [], [], max_tokens=1)
