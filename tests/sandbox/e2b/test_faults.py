"""Tests that a failed request to E2B loses no sandbox, repeats no command and leaks nothing."""

import asyncio

import pytest

from sandbox import CLOSED, OPEN, Network, SandboxError, SandboxLost
from sandbox.e2b import transport
from sandbox.retry import NO_RETRY, RetryPolicy
from standins.e2b.faults import TRANSIENT, Fault
from tests.sandbox.e2b.support import CREATE, connect, start_and_stop
from tests.sandbox.support import eventually, needs_bubblewrap
from tests.timing import with_enough_time

pytestmark = [pytest.mark.anyio, needs_bubblewrap]


async def count(sandbox, is_large=False):
    """Run a command that prints how often it has run. A large call is uploaded and downloaded."""
    padding = " " * 130_000 * is_large
    script = f"echo >>runs; wc -l <runs; echo '{padding}'"
    return int((await sandbox.run(script, timeout=60, keep=200_000)).output)


@pytest.mark.parametrize(
    ("step", "is_large"),
    [("POST /files", True), ("Process/Start", True), ("GET /files", True), ("Start", False)],
)
async def test_a_command_runs_once_whatever_fault_meets_a_step_of_its_call(cloud, step, is_large):
    async with connect(cloud).start(CLOSED) as sandbox:
        for number, fault in enumerate(TRANSIENT, 1):
            cloud.faults.plan(step, fault)
            assert await count(sandbox, is_large) == number, fault
    assert cloud.faults.injected.total() == len(TRANSIENT)
    assert (len(cloud.created), cloud.repeated) == (1, [])


@pytest.mark.parametrize("seed", [1, 2])
async def test_all_work_is_done_once_though_three_requests_in_ten_fail(cloud, seed):
    provider = connect(cloud)
    cloud.faults.at_random(0.3, seed=seed)
    await provider.toolchain()
    async with provider.start(OPEN) as original:
        await original.write("data", bytes(range(256)) * 1000)
        assert [await count(original) for _ in range(3)] == [1, 2, 3]
        await original.snapshot("ready")
    async with provider.start(Network(allow=("allowed.example",)), snapshot="ready") as copy:
        assert await copy.read("data") == bytes(range(256)) * 1000
        assert [await count(copy) for _ in range(3)] == [4, 5, 6]
    await provider.drop_snapshot("ready")
    await provider.kill_all({"run": "none"})

    assert (len(cloud.created), cloud.running, cloud.snapshots, cloud.repeated) == (2, [], {}, [])
    assert cloud.faults.injected.total() > 5


async def test_a_start_that_hangs_is_tried_again(cloud, monkeypatch):
    async with connect(cloud).start(CLOSED) as sandbox:
        monkeypatch.setattr(transport, "START_SECONDS", 1)
        cloud.faults.hang()
        assert await count(sandbox) == 1
        cloud.faults.clear()
        assert await count(sandbox) == 2


async def test_an_outage_does_not_count_against_a_commands_time(cloud, monkeypatch):
    async def check(seconds):
        monkeypatch.setattr("sandbox.client.GRACE_SECONDS", seconds)
        async with connect(cloud).start(CLOSED) as sandbox:
            cloud.faults.fail("Process/Start", 503, times=10**6)
            running = asyncio.create_task(sandbox.run("echo ran", timeout=seconds))
            assert not (await asyncio.wait([running], timeout=2.1 * seconds))[0]
            cloud.faults.clear()
            assert (await running).output == "ran\n"

    await with_enough_time(check, 1)


async def test_a_cancelled_command_is_stopped_despite_a_fault(cloud):
    async with connect(cloud).start(CLOSED) as sandbox:
        running = asyncio.create_task(sandbox.run("echo $$ >pid; sleep 999", timeout=600))
        await sandbox.run("until test -s pid; do sleep 0.01; done", timeout=60)
        cloud.faults.plan("POST /files", Fault("reset"))
        running.cancel()
        await asyncio.wait([running])
        gone = await sandbox.run("while kill -0 $(<pid); do sleep 0.01; done", timeout=20)
        assert not gone.timed_out


async def test_when_retries_run_out_the_error_is_transient(cloud):
    provider = connect(cloud, retry=NO_RETRY)
    async with provider.start(CLOSED) as sandbox:
        for step in ("POST /files", "Process/Start", "GET /files"):
            cloud.faults.fail(step, 500)
            with pytest.raises(SandboxLost, match="injected fault"):
                await count(sandbox, is_large=True)
    for fault in (Fault("reset"), Fault("error", 500), Fault("page", 500)):
        cloud.faults.plan(CREATE, fault)
        with pytest.raises(SandboxError) as raised:
            await start_and_stop(provider)
        assert raised.value.is_transient


async def test_a_sandbox_whose_creation_was_never_confirmed_is_killed(cloud):
    cloud.faults.plan(CREATE, Fault("reset", after=True))
    starting = asyncio.create_task(
        start_and_stop(connect(cloud, retry=RetryPolicy(first_wait=600, longest_wait=600)))
    )
    await eventually(lambda: cloud.running)
    starting.cancel()
    await asyncio.wait([starting])
    assert (len(cloud.created), cloud.running) == (1, [])


async def test_a_full_plan_is_waited_for(cloud, monkeypatch):
    monkeypatch.setattr(cloud, "concurrency", 1)
    async with connect(cloud).start(CLOSED):
        with pytest.raises(SandboxError, match="all in use") as raised:
            await start_and_stop(connect(cloud, retry=NO_RETRY))
        assert raised.value.is_transient
        cloud.faults.seen.clear()
        waiting = asyncio.create_task(start_and_stop(connect(cloud)))
        await eventually(lambda: cloud.faults.seen.count(CREATE) > 4)  # the SDK tries four times
    await waiting
    assert len(cloud.created) == 2
