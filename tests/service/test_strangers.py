"""Tests of which runs count as a stranger's, and of their place in the queues."""

import asyncio
from contextlib import closing
from dataclasses import replace
from types import SimpleNamespace

import pytest

from bot.agent.budget import RunLimits
from bot.domain import OtherPull, Reason, Revision
from bot.domain.events import MaintainerMessage
from bot.run import RunServices
from bot.service.execute import open_run
from bot.service.strangers import is_strangers, stranger_of
from bot.service.workers import queue
from bot.store import Database, Run
from tests import calc
from tests.service.parts import admitted, open_site

pytestmark = pytest.mark.anyio

FORK = OtherPull(number=1, url="", author="ann", head="a" * 40, into="main", is_fork=True)
BRANCH = FORK.model_copy(update={"is_fork": False})


def task(**fields):
    return calc.TASK.model_copy(update=fields)


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({}, False),
        ({"first_goal": "reproduce"}, False),
        ({"first_goal": "reproduce", "is_unasked": True}, True),
        ({"other_pull": BRANCH}, False),
        ({"other_pull": BRANCH, "is_unasked": True}, True),
        ({"other_pull": FORK}, True),
        ({"other_pull": FORK, "first_goal": "finish", "revision": Revision()}, True),
        ({"other_pull": FORK, "first_goal": "backport"}, False),
    ],
)
def test_the_task_alone_says_whether_a_run_is_a_strangers(fields, expected):
    assert is_strangers(task(**fields)) is expected


async def test_an_approval_holds_for_later_runs_on_that_commit_only(database, tmp_path):
    with open_site(database, tmp_path) as site:
        _, first = await admitted(site)
        later = first.model_copy(update={"id": "later"})
        assert not (await stranger_of(site.context, later, task(other_pull=FORK))).is_approved

        approval = Reason(code="approve_dependency", detail=f"commit {FORK.head}\n+new")
        journal = await site.context.journal_of(first.id)
        await journal.append(MaintainerMessage(key="1", posts=(), approval=approval))
        assert (await stranger_of(site.context, later, task(other_pull=FORK))).is_approved
        pushed = task(other_pull=FORK.model_copy(update={"head": "b" * 40}))
        assert not (await stranger_of(site.context, later, pushed)).is_approved


async def test_no_page_is_fetched_for_a_strangers_run(database, tmp_path):
    model = SimpleNamespace(name="any", retry=None, fallback=None)
    given = RunServices(None, model, RunLimits(), pages="a fetcher")
    with open_site(database, tmp_path) as site:
        _, run = await admitted(site)
        active = await open_run(replace(site.context, services_for=lambda _: given), run)
        assert active.services.pages == "a fetcher"
        assert replace(active, task=task(other_pull=FORK)).services.pages is None


async def test_unasked_runs_never_take_a_writers_slot(tmp_path, monkeypatch):
    url, begun = f"sqlite:///{tmp_path}/reprobot.db", asyncio.Queue()

    async def begin(context, run, last_try):
        begun.put_nowait(run.id)
        await asyncio.Event().wait()

    monkeypatch.setattr(queue, "execute_run", begin)
    with closing(Database(url)) as database, open_site(database, tmp_path, max_runs=1) as site:
        queues = queue.Queue(site.context, url)

        async def add(name, issue, *, is_unasked):
            where = {"installation": 1, "repository_id": 1, "repository": "a/b", "issue": issue}
            run = Run(id=name, delivery="d", label="", **where)
            await site.context.create_run(run, task(is_unasked=is_unasked))
            await queues.schedule_inbox(f"1/{issue}", "d")

        async with queues.running("worker"), asyncio.timeout(60):
            await add("first", 1, is_unasked=True)
            assert await begun.get() == "first"
            await add("second", 2, is_unasked=True)
            while not (await queues.count("ENQUEUED"))["unasked"]:  # noqa: ASYNC110
                await asyncio.sleep(0.05)
            await add("writers", 3, is_unasked=False)
            assert await begun.get() == "writers"
