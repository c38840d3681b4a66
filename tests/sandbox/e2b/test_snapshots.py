"""Tests of what an E2B snapshot holds, and of saving one when E2B is slow or refuses."""

import pytest

from sandbox import CLOSED, OPEN, SandboxLost, SandboxUnavailable
from standins.e2b.faults import Fault
from tests.sandbox.e2b.support import CREATE, connect, start_and_stop
from tests.sandbox.support import needs_bubblewrap

pytestmark = [pytest.mark.anyio, needs_bubblewrap]

SAVE = "POST /sandboxes/.*/snapshots"
SECRET = "a-made-up-registry-token"


async def test_a_copy_has_nothing_of_the_originals_memory(cloud):
    async with connect(cloud).start(OPEN) as original:
        await original.run("true", timeout=60, env={"TOKEN": SECRET})
        assert SECRET.encode() in b"".join(cloud.vms[cloud.running[0]].memory)
        await original.snapshot("ready", saw_secrets=True)
    async with connect(cloud).start(CLOSED, snapshot="ready"):
        assert SECRET.encode() not in b"".join(cloud.vms[cloud.running[0]].memory)


@pytest.mark.parametrize(("status", "error"), [(400, SandboxUnavailable), (409, SandboxLost)])
async def test_memory_is_saved_only_if_e2b_insists_and_no_secret_was_seen(
    cloud, monkeypatch, status, error
):
    monkeypatch.setattr(cloud, "filesystem_refusal", status)
    async with connect(cloud).start(OPEN) as sandbox:
        with pytest.raises(error, match="secrets"):
            await sandbox.snapshot("private", saw_secrets=True)
        await sandbox.snapshot("public")
    assert list(cloud.snapshots) == ["reprobot-public"]


async def test_a_snapshot_that_goes_just_before_it_is_copied_counts_as_lost(cloud):
    async with connect(cloud).start(OPEN) as sandbox:
        await sandbox.snapshot("ready")
    cloud.faults.fail(CREATE, 404)
    with pytest.raises(SandboxLost, match="no snapshot named 'ready'"):
        await start_and_stop(connect(cloud), snapshot="ready")


async def test_saving_outlasts_a_busy_node(cloud):
    async with connect(cloud).start(OPEN) as sandbox:
        cloud.faults.fail(SAVE, 503, times=5)
        await sandbox.snapshot("ready")
    assert list(cloud.snapshots) == ["reprobot-ready"]


async def test_a_snapshot_whose_request_always_times_out_is_found(cloud):
    async with connect(cloud).start(OPEN) as sandbox:
        cloud.faults.plan(SAVE, Fault("page", 504, after=True), times=10**6)
        await sandbox.snapshot("large")
    assert (list(cloud.snapshots), cloud.faults.injected.total()) == (["reprobot-large"], 1)


async def test_an_earlier_snapshot_does_not_pass_for_the_one_that_failed(cloud):
    async with connect(cloud).start(OPEN) as sandbox:
        await sandbox.snapshot("ready")
        await sandbox.write("new", b"new")
        cloud.faults.fail(SAVE, 500)
        await sandbox.snapshot("ready")
    async with connect(cloud).start(CLOSED, snapshot="ready") as copy:
        assert await copy.read("new") == b"new"
