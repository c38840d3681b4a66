"""Tests of `reprobot runs` on stored records."""

import asyncio
import json
from contextlib import closing

import pytest

from bot.domain import Outcome, Reason
from bot.store import Database, Store
from tests.stored_runs import a_run


@pytest.fixture(autouse=True)
def _stored(tmp_path):
    async def fill(runs):
        for run in (a_run("a1", 5), a_run("b2", 5), last := a_run("c3", 50)):
            await runs.add(run)
        await runs.finish(last, Outcome(kind="failed", reason=Reason(code="secrets", detail="")))

    (tmp_path / "data").mkdir()
    with closing(Database(f"sqlite:///{tmp_path}/data/reprobot.db")) as database:
        asyncio.run(fill(Store(database).runs))


def listed(reprobot, key, *options):
    runs = json.loads(reprobot("runs", "list", "--json", *options)[1])["runs"]
    return {run["id"]: run[key] for run in runs}


def test_the_list_is_filtered_and_gives_reasons(reprobot):
    options = ("--search", "acme/project1#50", "--job", "fix", "--days", 2)
    assert listed(reprobot, "reason", *options) == {"c3": "secrets"}
    code, _, errors = reprobot("runs", "list", "--state", "faild")
    assert (code, "failed" in errors) == (2, True)


def test_an_issues_links_are_revoked_and_published_by_any_of_its_runs(reprobot):
    assert "2 runs of acme/project1#5" in reprobot("runs", "revoke", "a")[2]
    assert listed(reprobot, "link_revoked") == {"a1": True, "b2": True, "c3": False}
    assert reprobot("runs", "publish", "b")[0] == 0
    code, _, errors = reprobot("runs", "publish", "a")
    assert (code, "are not revoked" in errors) == (2, True)
