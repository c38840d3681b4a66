"""Tests of behaviour specific to E2B, with the real SDK against the stand-in."""

import asyncio
import uuid

import httpx
import pytest

from sandbox import CLOSED, OPEN, Network, SandboxError, SandboxLost, SandboxUnavailable, client
from sandbox.e2b import provider as settings
from sandbox.e2b.errors import translated
from sandbox.retry import NO_RETRY
from tests.sandbox.e2b.support import CREATE, connect, start_and_stop
from tests.sandbox.support import eventually, needs_bubblewrap

pytestmark = [pytest.mark.anyio, needs_bubblewrap]


async def test_sandboxes_are_tagged_private_and_closed_down_to_dns(cloud):
    await start_and_stop(connect(cloud), OPEN, tags={"run": "7"})
    await start_and_stop(connect(cloud), CLOSED)
    opened, closed = cloud.created
    assert opened["metadata"].items() >= {"app": "reprobot", "run": "7"}.items()
    assert opened["network"] == {"allowPublicTraffic": False}
    assert closed["network"]["allowPublicTraffic"] is False
    assert (closed["network"]["denyOut"], closed["network"]["dnsServers"]) == (["0.0.0.0/0"], [])
    assert not closed["network"].get("allowOut")
    assert not any(cloud.api_key.encode() in sent for sent in cloud.received)


async def test_a_closed_sandbox_asks_no_name_server_that_would_stay_silent(cloud):
    provider = connect(cloud)
    async with provider.start(OPEN), provider.start(CLOSED):
        opened, closed = (cloud.vms[each].etc["/etc/resolv.conf"] for each in cloud.running)
    assert (opened, closed) == (b"nameserver 8.8.8.8\n", b"nameserver 127.0.0.1\n")


async def test_a_small_call_is_one_request_but_set_up_keeps_its_secrets_off_command_lines(cloud):
    provider, data = connect(cloud), bytes(range(256)) + b"\\c\\0123 %s '"
    async with provider.start(CLOSED) as closed, provider.start(OPEN) as opened:
        cloud.faults.seen.clear()
        await closed.write("data", data)
        assert (await closed.read("data"), len(cloud.faults.seen)) == (data, 2)
        await opened.run("true", timeout=60, env={"TOKEN": "kept-off"})
        assert [b"kept-off" in sent for sent in cloud.received[-2:]] == [True, False]


async def test_a_template_is_probed_once_for_each_build_but_the_key_always(cloud, tmp_path):
    for build, probes in (("1", 1), ("1", 1), ("2", 2)):
        cloud.templates["probed"] = str(uuid.UUID(build * 32))
        await connect(cloud, template="probed", probed=tmp_path).probe()
        assert len(cloud.created) == probes
    with pytest.raises(SandboxUnavailable, match="Check E2B_API_KEY"):
        await connect(cloud, key="e2b_wrong", template="probed", probed=tmp_path).probe()


async def test_a_wildcard_is_refused_rather_than_opening_dns(cloud):
    with pytest.raises(SandboxUnavailable, match="List each host"):
        await start_and_stop(connect(cloud), Network(allow=("*.example.org",)))


async def test_heartbeats_continue_after_a_missed_beat(cloud, monkeypatch):
    monkeypatch.setattr(settings, "HEARTBEAT_SECONDS", 0.01)
    cloud.faults.fail("/timeout", 500)
    async with connect(cloud).start(CLOSED):
        beat = f"POST /sandboxes/{cloud.running[0]}/timeout"
        await eventually(lambda: cloud.faults.seen.count(beat) >= 3)
    assert cloud.created[0]["timeout"] == settings.LIFETIME_SECONDS


async def test_a_lost_answer_makes_no_second_sandbox_and_a_failed_kill_is_repeated(cloud):
    cloud.faults.fail(CREATE, 500, after=True)
    cloud.faults.fail("DELETE", 500)
    await start_and_stop(connect(cloud))
    assert len(cloud.created) == 1


async def test_a_start_that_is_cancelled_half_way_is_still_killed(cloud):
    cloud.faults.seen.clear()
    cloud.faults.hang(CREATE)
    starting = asyncio.create_task(start_and_stop(connect(cloud)))
    await eventually(lambda: CREATE in cloud.faults.seen)
    starting.cancel()
    cloud.faults.clear()
    with pytest.raises(asyncio.CancelledError):
        await starting
    assert (len(cloud.created), cloud.running) == (1, [])


async def test_a_kill_that_keeps_failing_is_logged_and_costs_no_result(cloud, caplog):
    cloud.faults.fail("DELETE", 500, times=9)
    await start_and_stop(connect(cloud, retry=NO_RETRY))
    assert f"could not kill sandbox {cloud.running[0]}" in caplog.text
    cloud.kill_sandboxes()


async def test_calls_survive_a_dropped_stream_and_end_when_they_hang(cloud, monkeypatch):
    async with connect(cloud).start(CLOSED) as sandbox:
        cloud.faults.cut()
        assert (await sandbox.run("sleep 0.1; echo whole", timeout=60)).output == "whole\n"
        assert (await sandbox.run("rm -r .sandbox; echo on", timeout=60)).output == "on\n"
        cloud.faults.fail("POST /files", 507)
        with pytest.raises(SandboxError, match="disk is full"):
            await sandbox.write("file", bytes(100_000))
        monkeypatch.setattr(client, "GRACE_SECONDS", 0.6 - 60)  # the command is not timed out first
        cloud.faults.cut()
        with pytest.raises(SandboxLost, match="did not answer"):
            await sandbox.run("kill -STOP $PPID", timeout=60)


async def test_a_sandbox_that_dies_is_lost_to_every_call(cloud):
    async with connect(cloud).start(CLOSED) as sandbox:
        running = asyncio.create_task(sandbox.run("touch began; sleep 999", timeout=600))
        await sandbox.run("until test -e began; do sleep 0.01; done", timeout=60)
        cloud.kill_sandboxes()
        for call in (running, sandbox.read("began"), sandbox.snapshot("late")):
            with pytest.raises(SandboxLost):
                await call


async def test_what_is_running_is_ended_before_the_machines_memory_is_saved(cloud):
    async with connect(cloud).start(OPEN) as sandbox:
        await sandbox.run("setsid sleep 999 & echo $! >pid", timeout=60)
        await sandbox.snapshot("base")
        assert (await sandbox.run("kill -0 $(<pid)", timeout=60)).exit_code == 1
    assert list(cloud.snapshots) == ["reprobot-base"]


async def test_each_refusal_names_its_remedy(cloud):
    with pytest.raises(SandboxUnavailable, match="Check E2B_API_KEY"):
        await start_and_stop(connect(cloud, key="e2b_wrong"))
    with pytest.raises(SandboxUnavailable, match=r"from absent.*template exists"):
        await start_and_stop(connect(cloud, template="absent"))
    with pytest.raises(SandboxUnavailable, match="malformed"):
        connect(cloud, key="e2b_key\n")
    cloud.faults.fail("GET /snapshots", 503, times=9)
    with pytest.raises(SandboxUnavailable, match="busy"):
        await connect(cloud, retry=NO_RETRY).has_snapshot("any")


@pytest.mark.parametrize(
    ("error", "kind", "words"),
    [
        (httpx.ConnectError("refused"), SandboxUnavailable, "refused. Check this machine's"),
        (Exception("Command ended without an end event"), SandboxError, "without an end event"),
    ],
)
def test_errors_from_outside_the_sdks_own_family_are_ours_too(error, kind, words):
    with pytest.raises(kind, match=words), translated("do it"):
        raise error


async def test_the_toolchain_changes_when_the_template_is_rebuilt(cloud):
    seen = set()
    for _ in range(2):
        cloud.templates["ours"] = str(uuid.uuid4())
        seen.add(await connect(cloud, template="ours").toolchain())
    assert len(seen) == 2


async def test_what_a_dead_worker_left_is_killed_page_by_page_and_nothing_else(cloud, monkeypatch):
    def leave(**metadata):
        body = {"templateID": "base", "metadata": metadata}
        headers = {"X-API-Key": cloud.api_key}
        made = httpx.post(f"{cloud.url}/v2/sandboxes", json=body, headers=headers, trust_env=False)
        return made.json()["sandboxID"]

    run = "7 & 8=%2F"
    spared = [leave(app="reprobot", run="7"), leave(app="another", run=run)]
    *_, stubborn = [leave(app="reprobot", run=run, repository="a") for _ in range(3)]
    monkeypatch.setattr(cloud, "page_size", 2)
    cloud.faults.fail(f"DELETE /sandboxes/{stubborn}", 500, times=100)

    await connect(cloud, retry=NO_RETRY).kill_all({"run": run})
    assert cloud.running == [*spared, stubborn]
    cloud.kill_sandboxes()
