"""Tests that the stand-in has E2B's quirks, through the bare SDK."""

import e2b
import httpx
import pytest

import standins.e2b
from tests.sandbox.support import PUBLIC, FakeInternet, eventually, needs_bubblewrap, web_server

pytestmark = [pytest.mark.anyio, needs_bubblewrap]

SHELL = ("/bin/bash", "-c")
FETCH = "python3 -Sc 'import urllib.request as web; web.urlopen(\"http://allowed.example{}\")'"


@pytest.fixture(scope="module")
def cloud(tmp_path_factory):
    with web_server() as site:
        ports = dict.fromkeys((80, 81), site.server_port)
        internet = FakeInternet({"allowed.example": PUBLIC}, ports)
        with standins.e2b.serve(tmp_path_factory.mktemp("e2b"), internet=internet) as served:
            yield served


def create(cloud, **options):
    urls = {"api_url": cloud.url, "sandbox_url": cloud.url}
    return e2b.AsyncSandbox.create(api_key=cloud.api_key, retries=0, **urls, **options)


@pytest.fixture(scope="module")
async def vm(cloud):
    network = {"allow_out": ["allowed.example"], "deny_out": ["0.0.0.0/0"], "dns_servers": []}
    async with await create(cloud, network=network) as shared:
        yield shared


async def test_a_failing_command_raises_with_its_two_streams_apart(vm):
    with pytest.raises(e2b.CommandExitException) as raised:
        await vm.commands.run("pwd; echo $V >&2; exit 3", envs={"V": "error"})
    error = raised.value
    assert (error.exit_code, error.stdout, error.stderr) == (3, "/home/user\n", "error\n")


async def test_a_background_process_holds_the_command_and_survives_its_timeout(vm):
    with pytest.raises(e2b.TimeoutException):
        await vm.commands.run("sleep 999 & echo $! >child", timeout=0.3, shell=SHELL)
    alive = "until test -s child; do sleep 0.01; done; kill -0 $(<child) && echo alive"
    assert (await vm.commands.run(alive)).stdout == "alive\n"


async def test_a_missing_folder_or_an_overlong_command_is_invalid(vm):
    with pytest.raises(e2b.InvalidArgumentException):
        await vm.commands.run("true", cwd="/nowhere")
    with pytest.raises(e2b.InvalidArgumentException):
        await vm.commands.run("#" * 300_000)


async def test_files_arrive_in_either_encoding(vm):
    for octets in (False, True):
        data = b"\r\n\r\n\xff--\r\n" + bytes([octets])
        await vm.files.write("a/file", data, use_octet_stream=octets)
        assert await vm.files.read("/home/user/a/file", format="bytes") == data
    with pytest.raises(e2b.FileNotFoundException):
        await vm.files.read("absent")


async def test_without_dns_an_allowed_name_needs_etc_hosts_and_a_web_port(vm):
    await vm.files.write("/etc/resolv.conf", "nameserver 127.0.0.1", user="root")
    with pytest.raises(e2b.CommandExitException, match="name resolution"):
        await vm.commands.run(FETCH.format(""))
    with pytest.raises(e2b.SandboxException):
        await vm.files.write("/etc/hosts", "1.1.1.1 allowed.example")
    await vm.files.write("/etc/hosts", "1.1.1.1 allowed.example", user="root")
    assert (await vm.commands.run(FETCH.format(""))).exit_code == 0
    with pytest.raises(e2b.CommandExitException, match="80 and 443"):
        await vm.commands.run(FETCH.format(":81"))


async def test_envd_wants_its_own_token(cloud, vm):
    async with httpx.AsyncClient(trust_env=False) as client:
        answer = await client.get(f"{cloud.url}/health", headers={"E2b-Sandbox-Id": vm.sandbox_id})
    assert answer.status_code == 401


@pytest.mark.parametrize("options", [{"timeout": 3601}, {"network": {"allow_out": ["a.example"]}}])
async def test_what_the_control_plane_refuses(cloud, options):
    with pytest.raises(e2b.SandboxException, match="400"):
        await create(cloud, **options)


async def test_a_full_plan_answers_429(cloud, vm, monkeypatch):
    monkeypatch.setattr(cloud, "concurrency", 1)
    with pytest.raises(e2b.RateLimitException):
        await create(cloud)


async def test_a_sandbox_expires_even_while_it_is_busy(cloud):
    doomed = await create(cloud)
    await doomed.commands.run("sleep 999", background=True)
    await doomed.set_timeout(0)
    await eventually(lambda: doomed.sandbox_id not in cloud.running)
    with pytest.raises(e2b.exceptions.SandboxNotRunningException):
        await doomed.files.read("any")
    assert await doomed.kill() is False


async def test_an_abandoned_upload_is_dropped_quietly(cloud, vm, caplog):
    async def half():
        yield b"the first half"
        await eventually(lambda: cloud.faults.seen[-1] == "POST /files")
        raise InterruptedError

    headers = {"E2b-Sandbox-Id": vm.sandbox_id, "X-Access-Token": cloud.vms[vm.sandbox_id].token}
    headers["Content-Type"] = "application/octet-stream"
    cloud.faults.seen.append("")
    async with httpx.AsyncClient(trust_env=False) as client:
        with pytest.raises(InterruptedError):
            await client.post(f"{cloud.url}/files?path=half", content=half(), headers=headers)

    await vm.commands.run("[ ! -e half ]", shell=SHELL)
    assert [record for record in caplog.records if record.exc_info] == []
