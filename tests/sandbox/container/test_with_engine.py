"""Tests of what a real engine's containers can and cannot do, beyond the common contract."""

import asyncio
import json
import os
import secrets
import shutil
import signal
import ssl
import subprocess
import sys
from pathlib import Path

import pytest

from sandbox import CLOSED, OPEN, Network, SandboxLost, SandboxUnavailable
from sandbox.container import ContainerProvider
from sandbox.limits import ResourceLimits
from tests import calc
from tests.repos import Repo
from tests.sandbox.support import (
    PUBLIC,
    FakeInternet,
    eventually,
    fetch,
    processes_named,
    web_server,
)

pytestmark = [pytest.mark.anyio, pytest.mark.runners]

ROOT = Path(__file__).parents[3]
CANARY = "canary-77e1b2"


@pytest.fixture
def make(podman):
    def provider(**options):
        return ContainerProvider(**{"engine": podman.program, "image": podman.image, **options})

    return provider


async def say(sandbox, command):
    result = await sandbox.run(command, timeout=100)
    assert result.exit_code == 0, result.output
    return result.output.strip()


async def test_a_container_has_no_privilege_mount_or_network_device(make, podman):
    async with make().start(OPEN, tags={"test": "confined"}) as sandbox:
        status = await say(sandbox, "grep -E '^(Cap|NoNewPrivs)' /proc/self/status | cut -f2")
        assert status.split() == ["0" * 16] * 5 + ["1"]
        said = await say(sandbox, "id -u; whoami; ls /sys/class/net; echo $FROM_THE_IMAGE")
        assert said.split() == ["1000", "user", "lo", "kept"]
        await say(sandbox, "! touch /usr/bin/x && ! ls /proc/1/fd")
        [described] = json.loads(podman("inspect", *podman.containers("reprobot.test=confined")))
    assert described["Mounts"] == []
    assert described["HostConfig"]["LogConfig"]["Type"] == "none"
    assert podman.containers("reprobot.test=confined") == []


async def test_no_key_or_proxy_password_reaches_a_container_or_its_snapshot(
    make, podman, monkeypatch
):
    monkeypatch.setenv("ANTHROPIC_API_KEY", CANARY)
    monkeypatch.setenv("https_proxy", f"http://me:{CANARY}@127.0.0.1:9")
    monkeypatch.setenv("PIP_INDEX_URL", f"https://me:{CANARY}@mirror.example/simple")
    async with make().start(OPEN) as sandbox:
        seen = await say(sandbox, "env; cat /proc/[0-9]*/{environ,cmdline} 2>/dev/null; true")
        await sandbox.snapshot("clean")
    assert "PIP_INDEX_URL=https://mirror.example/simple" in seen
    assert CANARY not in seen + podman("image", "inspect", "reprobot-snapshot:of-clean")


async def test_memory_and_processes_are_limited_in_total(make):
    provider = make(limits=ResourceLimits(memory=300 << 20, processes=40))
    await provider.probe()
    hold = "python3 -Sc 'import time; held = b\"x\" * (120 << 20); time.sleep({})'"
    fork = "import os, time\nfor _ in range(60): os.fork() or (time.sleep(2), os._exit(0))"
    async with provider.start(CLOSED) as sandbox:
        await say(sandbox, hold.format(0))
        three = await sandbox.run(f"{hold.format(60)} & " * 3 + "wait -n", timeout=50)
        assert three.exit_code == 137
        forked = await sandbox.run(f"python3 -Sc '{fork}'", timeout=50)
        assert "BlockingIOError" in forked.output


async def test_a_sandbox_survives_commands_that_kill_what_they_can(make):
    async with make().start(CLOSED) as sandbox:
        await say(sandbox, "pkill -KILL python; kill -STOP 1; kill -KILL 1")
        with pytest.raises(SandboxLost):
            await sandbox.run("kill -KILL -1", timeout=50)
        assert await say(sandbox, "echo alive") == "alive"


HOST = """
import asyncio, sys
from sandbox import CLOSED
from sandbox.container import ContainerProvider

async def main(engine, image, mark):
    provider = ContainerProvider(engine=engine, image=image)
    async with provider.start(CLOSED, tags={"run": mark[1:]}) as sandbox:
        await sandbox.run(f"(setsid sleep {mark[1:]} &); sleep {mark[1:]}; true", timeout=600)

asyncio.run(main(*sys.argv[1:]))
"""


@pytest.fixture(params=["podman", "podman, remote", "docker's client, remote"])
def client(request, podman):
    if request.param == "podman":
        yield podman.program
        return
    name, option = ("podman", "--url") if "podman" in request.param else ("docker", "--host")
    if not shutil.which(name):
        pytest.skip(f"{name} is not installed")
    with podman.remote(shutil.which(name), option) as program:
        yield program


@pytest.mark.parametrize("client_too", [False, True])
async def test_a_container_does_not_outlive_a_killed_process(podman, client, client_too):
    mark = f"999.{secrets.randbelow(10**9)}"
    host = await asyncio.create_subprocess_exec(
        sys.executable, "-c", HOST, client, podman.image, f"-{mark}", cwd=ROOT
    )
    try:
        await eventually(lambda: len(processes_named(mark)) == 2)
        children = await asyncio.to_thread(children_of, host.pid)
        assert children
    finally:
        host.kill()
        await host.wait()
    for pid in children if client_too else ():
        os.kill(pid, signal.SIGKILL)
    await eventually(lambda: not processes_named(mark))
    await eventually(lambda: not podman.containers(f"reprobot.run={mark}"))


def children_of(pid):
    return list(map(int, Path(f"/proc/{pid}/task/{pid}/children").read_text().split()))


async def test_each_client_carries_files_and_the_network(make, client):
    data = secrets.token_bytes(20_000_000)
    with web_server() as site:
        names = {"allowed.example": PUBLIC, "other.example": PUBLIC}
        provider = make(engine=client, internet=FakeInternet(names, {80: site.server_port}))
        await provider.probe()
        async with provider.start(Network(allow=("allowed.example",))) as sandbox:
            await sandbox.write("data", data)
            assert await sandbox.read("data") == data
            assert await fetch(sandbox, "http://allowed.example/") == "hello"
            assert "not in network.allow" in await fetch(sandbox, "http://other.example/")


# Podman 4.3's API cannot read the request that Docker's client sends for `commit`.
@pytest.mark.parametrize("client", ["podman", "podman, remote"], indirect=True)
async def test_a_dropped_snapshot_is_deleted_once_it_is_unused(make, podman, client):
    provider, name = make(engine=client), secrets.token_hex(4)
    async with provider.start(CLOSED, tags={"run": name}) as sandbox:
        await sandbox.write("data", b"saved")
        await sandbox.snapshot(name)
    async with provider.start(CLOSED, snapshot=name) as copy:
        await provider.kill_all({"run": name})
        await provider.drop_snapshot(name)
        assert not await provider.has_snapshot(name)
        assert await copy.read("data") == b"saved"
    assert "reprobot-dropped" in podman("images")
    await provider.drop_snapshot(name)
    assert "reprobot-dropped" not in podman("images")


async def test_kill_all_removes_only_the_containers_with_those_tags(make):
    provider = make()
    async with (
        provider.start(CLOSED, tags={"run": "one"}) as one,
        provider.start(CLOSED, tags={"run": "two"}) as two,
    ):
        await provider.kill_all({"run": "one"})
        with pytest.raises(SandboxLost):
            await one.run("true", timeout=50)
        await say(two, "true")


CERTIFICATE = """
    openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=mirror.example -keyout key.pem -out ca.pem
    -addext subjectAltName=DNS:mirror.example
"""


@pytest.fixture
def mirror(tmp_path):
    subprocess.run(CERTIFICATE.split(), cwd=tmp_path, check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(tmp_path / "ca.pem", tmp_path / "key.pem")
    with web_server(tls) as server:
        yield FakeInternet({"mirror.example": "10.1.2.3"}, {443: server.server_port})


async def test_set_up_reaches_the_operators_mirror_and_trusts_its_ca(
    make, mirror, tmp_path, monkeypatch
):
    url = "https://mirror.example/"
    monkeypatch.setenv("PIP_INDEX_URL", url)
    async with make(internet=mirror).start(OPEN) as sandbox:
        assert "CERTIFICATE_VERIFY_FAILED" in await fetch(sandbox, url)
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
    ask = f"import urllib.request as web; print(web.urlopen('{url}').read())"
    async with make(internet=mirror).start(OPEN) as sandbox:
        assert await fetch(sandbox, url) == "hello"
        by_the_systems_store = f'env -u SSL_CERT_FILE -u SSL_CERT_DIR python3 -c "{ask}"'
        assert await say(sandbox, by_the_systems_store) == "b'hello'"


@pytest.mark.parametrize(
    ("step", "said"),
    [
        ("rm /usr/bin/git", "lacks git"),
        ("rm /usr/bin/python3", "(?s)did not start.*Python 3.9"),
        ("rm /usr/bin/bash", "needs bash"),
        ("mkdir /home/user", "/home/user must belong to user 1000"),
    ],
)
async def test_an_unfit_image_is_refused_with_the_cause(make, podman, step, said):
    provider = make(image="localhost/unfit")
    await provider.build_image(f"FROM {podman.image}\nRUN {step}\n", None, print)
    with pytest.raises(SandboxUnavailable, match=said):
        await provider.probe()
    assert podman.containers("app=reprobot") == []


def test_a_repository_is_proved_in_an_image_of_its_own(reprobot, podman, tmp_path):
    settings = {"REPROBOT_CONTAINER_ENGINE": podman.program, "REPROBOT_SANDBOX": "container"}
    (tmp_path / "own.Dockerfile").write_text(f"FROM {podman.image}\nCOPY tool /opt/\n")
    (tmp_path / "tool").touch()
    code, out, errors = reprobot("template", "--file=own.Dockerfile", "--name=own", **settings)
    assert code == 0, errors
    assert "`container_image: own`" in out

    repo = Repo(tmp_path / "calc", calc.FILES)
    repo.commit({"calc.py": calc.SOURCE.replace("-", "+"), "tests/test_add.py": calc.NEW_TEST})
    (tmp_path / "data/repositories.yml").write_text(f"{repo.path}: {{container_image: own}}")
    code, out, errors = reprobot("prove", "calc", "--base=HEAD~", "--head=HEAD", **settings)
    assert (code, out.split()[0]) == (0, "proved"), errors

    _, out, _ = reprobot("doctor", "--json", REPROBOT_CONTAINER_IMAGE="own", **settings)
    statuses = {row["name"]: row["status"] for row in json.loads(out)["checks"]}
    checks = ("start", "toolchains", "files", "timeout", "snapshot")
    assert {statuses[f"sandbox.{each}"] for each in checks} == {"passed"}
