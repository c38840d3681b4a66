"""Tests of the doctor's sandbox checks. Every target is a server that the test started."""

from contextlib import asynccontextmanager
from dataclasses import replace

import pytest

import standins.e2b
from bot.doctor.sandbox import (
    NetworkChecks,
    ProbeTarget,
    _toolchains,
    check_guarantees,
    check_start,
    configured_urls,
    judge,
)
from sandbox.e2b import E2BProvider
from sandbox.local import LocalProvider
from sandbox.retry import NO_RETRY
from sandbox.unconfined import UnconfinedProvider
from tests.sandbox.support import PUBLIC, FakeInternet, needs_bubblewrap, web_server

pytestmark = pytest.mark.anyio


@needs_bubblewrap
async def test_the_local_sandbox_is_seen_to_close_unless_the_machine_is_offline(tmp_path):
    with web_server() as server:
        internet = FakeInternet({"git.example.org": PUBLIC}, {80: server.server_port})
        trial = NetworkChecks(LocalProvider(tmp_path, internet=internet))
        targets = [ProbeTarget.of("http://git.example.org/api/v3")]

        assert (await trial.closes(targets)).status == "passed"
        assert (await trial.allows()).status == "passed"
        internet.names.clear()
        assert (await trial.allows()).status == "warning"
        assert (await trial.closes(targets)).status == "inconclusive"


@pytest.mark.parametrize(
    ("kind", "cgroup_limit", "danger"),
    [
        ("tmpfs", "", "Its /tmp is in memory"),
        ("ext2/ext3", "536870912", "Its 512 MB of memory"),
        ("ext2/ext3", "9223372036854771712", ""),
        ("ext2/ext3", "max", ""),
    ],
)
async def test_little_memory_or_a_tmp_in_memory_gets_a_warning(
    tmp_path, kind, cgroup_limit, danger
):
    memory = f"echo 'MemTotal:  4096000 kB'; echo {cgroup_limit}"
    machine = f"stat() {{ echo {kind}; }}; cat() {{ {memory}; }}; "

    class Template(UnconfinedProvider):
        remedies = E2BProvider.remedies

        @asynccontextmanager
        async def start(self, network, **options):
            async with super().start(network, **options) as sandbox:
                run = sandbox.run
                sandbox.run = lambda command, **options: run(machine + command, **options)
                yield sandbox

    found = await _toolchains(Template(tmp_path))
    assert found.status == ("warning" if danger else "passed")
    assert danger in found.detail


class Broken(UnconfinedProvider):
    """A provider that claims to confine commands, and keeps none of its promises."""

    capabilities = LocalProvider.capabilities

    @asynccontextmanager
    async def start(self, network, **options):
        async with super().start(network, **options) as sandbox:
            run, read = sandbox.run, sandbox.read

            async def spare_children(command, **options):
                if "beats; sleep" not in command:
                    return await run(command, **options)
                return replace(await run(f"({command}) & sleep 0.1", timeout=9), timed_out=True)

            sandbox.run = spare_children
            sandbox.read = lambda path: read(path, limit=1000)
            yield sandbox

    async def drop_snapshot(self, name):
        pass


async def test_each_check_fails_for_a_sandbox_that_breaks_that_promise(
    checkup, configure, tmp_path
):
    with web_server() as server:
        url = f"http://127.0.0.1:{server.server_port}"
        await check_guarantees(checkup, configure(REPROBOT_GITHUB_API_URL=url), Broken(tmp_path))

    assert f"A closed sandbox reached {url}" in checkup.said("sandbox.network", "failed")
    assert "came back changed" in checkup.said("sandbox.files", "failed")
    assert "its child is still running" in checkup.said("sandbox.timeout", "failed")
    assert "still there" in checkup.said("sandbox.snapshot", "failed")


@pytest.mark.parametrize(
    ("control", "closed", "status"),
    [
        ({"named", "dns", "tcp"}, {"named"}, "passed"),
        ({"named", "dns", "tcp"}, {"named", "dns"}, "failed"),
        ({"named"}, {"named", "proxy"}, "failed"),
        ({"named", "dns"}, {"named"}, "inconclusive"),
        ({"tcp"}, set(), "inconclusive"),
    ],
)
def test_only_a_network_that_was_seen_open_passes_as_closed(control, closed, status):
    assert judge({"url": frozenset(control)}, {"url": frozenset(closed)}).status == status


def test_no_host_is_tried_that_the_settings_do_not_lead_to(configure):
    assert configured_urls(configure()) == []
    assert configured_urls(configure(ANTHROPIC_API_KEY="k")) == ["https://api.anthropic.com"]
    assert configured_urls(configure(REPROBOT_APP_ID="1"))[0] == "https://api.github.com"


@needs_bubblewrap
async def test_e2b_is_left_with_no_sandbox_and_no_snapshot(checkup, configure, tmp_path):
    with standins.e2b.serve(tmp_path / "e2b") as cloud:
        settings = configure(E2B_API_URL=cloud.url, E2B_SANDBOX_URL=cloud.url)
        urls = {"api_url": cloud.url, "sandbox_url": cloud.url}
        provider = E2BProvider(cloud.api_key, **urls, retry=NO_RETRY)
        await check_guarantees(checkup, settings, provider)

        assert {"sandbox.files", "sandbox.timeout", "sandbox.snapshot"} <= {
            *checkup.having("passed")
        }
        assert (cloud.running, cloud.snapshots) == ([], {})

        cloud.faults.seen.clear()
        cloud.faults.fail("POST /v2/sandboxes", 500, times=99)
        assert await check_start(checkup, lambda: provider) is None
        assert "500" in checkup.said("sandbox.start", "failed")
        assert cloud.faults.seen.count("POST /v2/sandboxes") == 1
