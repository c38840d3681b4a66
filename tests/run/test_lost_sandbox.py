from contextlib import asynccontextmanager

import pytest

from bot.domain.events import WorkSaved
from sandbox.unconfined import UnconfinedProvider
from standins.claude import call
from tests import calc

pytestmark = pytest.mark.anyio


async def test_a_lost_sandbox_is_rebuilt_with_the_saved_changes(play, tmp_path):
    once = tmp_path / "once"
    die = f"[ -e {once} ] || {{ touch {once}; kill -9 $PPID; }}; cat calc.py"
    played = await play([calc.RED + calc.FIX, call("bash", command=die), calc.submit()])

    assert played.outcome.kind == "proved"
    assert len(played.requests) == 3
    assert "a + b" in played.sent_to_model[-2]
    assert "Your sandbox was lost" in played.sent_to_model[-1]


async def test_a_snapshot_that_is_deleted_during_a_run_is_rebuilt(play, journal, tmp_path):
    dropped = []

    class Forgetful(UnconfinedProvider):
        @asynccontextmanager
        async def start(self, network, *, snapshot=None, tags=None):
            if snapshot and journal.view.all(WorkSaved) and not dropped:
                dropped.append(snapshot)
                await self.drop_snapshot(snapshot)
            async with super().start(network, snapshot=snapshot, tags=tags) as sandbox:
                yield sandbox

    provider = Forgetful(tmp_path / "sandboxes")
    played = await play([calc.RED + calc.FIX, calc.submit()], provider=provider)

    assert (played.outcome.kind, len(played.requests)) == ("proved", 2)
    assert await provider.has_snapshot(dropped[0])
