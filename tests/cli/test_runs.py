"""Tests of `reprobot runs` on stored records."""

import asyncio
import json
from contextlib import closing

import pytest

from bot.cli.commands.runs import _print_page
from bot.domain import OtherPull, Outcome, Post, Reason, Task
from bot.redaction import Redactor
from bot.report.run_log.log import RunLog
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


def test_a_run_on_someone_elses_pull_request_shows_its_number(capsys):
    pull = OtherPull(number=7, url="", author="ann", head="0" * 40, into="main", is_fork=False)
    task = Task(title="Days", body=Post(author="ann", role="outsider", text=""), other_pull=pull)

    _print_page(RunLog("a1", task, [], None, Redactor(), "acme/sums"), whole=False)

    assert "acme/sums · #7 ·" in capsys.readouterr().out
