import os
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import pytest

from bot.domain import Outcome
from bot.domain.events import Began
from bot.redaction import Redactor
from bot.service.context import Context
from bot.service.workers.cleanup import sweep_machine, sweep_shared
from bot.settings import Settings
from bot.store import Pull, Run
from bot.workspace.snapshots import SnapshotCache
from sandbox import CLOSED
from sandbox.unconfined import UnconfinedProvider

pytestmark = pytest.mark.anyio

NAMES = ("reprobot-old", "reprobot-new")
LONG_AGO = datetime.now(UTC) - timedelta(days=91)


@pytest.fixture
def context(database, tmp_path):
    services = SimpleNamespace(provider=UnconfinedProvider(tmp_path / "sandboxes"))
    return Context(None, database, Settings(), lambda _: services, tmp_path / "mirrors", Redactor())


async def test_only_issues_that_nothing_can_come_back_to_are_forgotten(context):
    same = {"repository_id": 1, "delivery": "", "installation": 1, "repository": "a/b", "label": ""}
    past = same | {"finished": True, "finished_at": LONG_AGO, "outcome": "proved"}
    cases = {
        "merged": {},
        "open": {},
        "waiting": {"outcome": "waiting"},
        "recent": {"finished_at": datetime.now(UTC)},
    }
    for issue, (name, changes) in enumerate(cases.items()):
        await context.store.runs.add(Run(id=name, issue=issue, **past | changes))
        await (await context.journal_of(name)).append(Began(at=LONG_AGO))
    for issue, state in enumerate(["merged", "open"]):
        where = {"repository_id": 1, "number": 9, "issue": issue, "branch": "", "head": ""}
        pull = Pull(id=state, run=state, state=state, outcome=Outcome(kind="proved"), **where)
        await context.store.pulls.add(pull)
    await (await context.journal_of("local")).append(Began(at=LONG_AGO))

    async def forget(before):
        assert before < datetime.now(UTC) - timedelta(days=3)

    await sweep_shared(context, SimpleNamespace(forget=forget))

    kept = ["open", "waiting", "recent"]
    assert [run.id for run in await context.store.runs.find()] == kept
    assert [n for n in [*cases, "local"] if (await context.journal_of(n)).events] == kept


async def test_mirrors_and_snapshots_that_nobody_uses_are_removed(context):
    provider = context.services_for("").provider
    for name in NAMES:
        await context.mirror_of(SimpleNamespace(id=name))
        claim = await SnapshotCache(provider, context.mirrors, 1).claim(name)
        async with provider.start(CLOSED) as sandbox:
            await claim.measure(sandbox)
            claim.release()
            await sandbox.snapshot(name)
    for path in ("github-reprobot-old.git/locks/init", "snapshot-index/unconfined/reprobot-old"):
        os.utime(context.mirrors / path, (0, 0))

    await sweep_machine(context)

    assert [path.name for path in context.mirrors.glob("*.git")] == ["github-reprobot-new.git"]
    assert [await provider.has_snapshot(name) for name in NAMES] == [False, True]
