import asyncio
import time

import pytest

from bot.domain import Outcome
from bot.git import Mirror
from bot.lease import Lease, LeaseExpired, LeaseLost, using_lease
from bot.store import Store
from tests.service.parts import admitted, open_site

pytestmark = pytest.mark.anyio


async def test_work_waits_while_the_lease_has_run_out(database):
    lease = Lease(60)
    lease.renew(time.time() - 61)
    with using_lease(lease):
        reading = asyncio.create_task(Store(database).runs.find())
    assert not (await asyncio.wait([reading], timeout=0.2))[0]

    lease.renew(time.time())
    assert await reading == []


async def test_work_unwinds_if_no_heartbeat_comes(database, monkeypatch):
    monkeypatch.setattr("bot.lease.LONGEST_WAIT_SECONDS", 0.1)
    with using_lease(Lease(60)), pytest.raises(LeaseExpired) as raised:
        await Store(database).runs.find()
    assert raised.value.is_transient


async def test_nothing_is_written_once_it_is_lost(database, tmp_path):
    lease = Lease(60)
    lease.lose()
    with open_site(database, tmp_path) as site:
        _, run = await admitted(site)
        repo, mirror = await site.context.repo_of(run), await Mirror.open(tmp_path / "mirror")
        remote = await repo.remote()
        head = await mirror.fetch(remote, "refs/heads/main")
        before = len(site.github.requests)
        for write in (
            site.context.store.runs.finish(run, Outcome(kind="failed")),
            repo.react(run.issue),
            mirror.push(remote, head, "agent/1", replacing=None),
        ):
            with using_lease(lease), pytest.raises(LeaseLost):
                await write

        assert len(site.github.requests) == before
        assert not (await site.context.store.runs.fresh(run)).finished


class LostAfterOneCheck(Lease):
    """The lease of a process that freezes as it begins a request, and wakes too late."""

    async def require(self):
        await super().require()
        self.lose()


async def test_an_edit_that_was_begun_before_a_freeze_does_not_undo_the_outcome(database, tmp_path):
    lease = LostAfterOneCheck(60)
    with open_site(database, tmp_path) as site:
        issue, run = await admitted(site)
        repo = await site.context.repo_of(run)
        comment = await repo.comment_once(run.issue, "status", "Proved")

        lease.renew(time.time())
        with using_lease(lease), pytest.raises(LeaseLost):
            await repo.edit_comment(comment, "status", "Working")

        assert issue.comments[-1].body.startswith("Proved")
