"""Tests of what the two host providers leave behind, and what their snapshots depend on."""

import asyncio
import os
import secrets
import sys
from pathlib import Path

import pytest

import sandbox
from sandbox import CLOSED, SandboxUnavailable
from sandbox.host.folders import Folders
from sandbox.local import LocalProvider
from sandbox.unconfined import UnconfinedProvider
from tests.sandbox.support import eventually, needs_bubblewrap, processes_named

pytestmark = pytest.mark.anyio

HOST = """
import asyncio, pathlib, sys
from sandbox import CLOSED
from {0.__module__} import {0.__name__} as Provider

async def main():
    async with Provider(pathlib.Path(sys.argv[1])).start(CLOSED) as sandbox:
        await sandbox.run("touch left; (setsid sleep {1} &); sleep {1}; true", timeout=600)

asyncio.run(main())
"""


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
@pytest.mark.parametrize(
    "kind", [UnconfinedProvider, pytest.param(LocalProvider, marks=needs_bubblewrap)]
)
async def test_killing_the_host_leaves_no_process_and_the_next_run_clears_up(tmp_path, kind):
    mark = f"999.{secrets.randbelow(10**9)}"
    host = await asyncio.create_subprocess_exec(
        sys.executable, "-c", HOST.format(kind, mark), tmp_path, cwd=Path(*sandbox.__path__).parent
    )
    try:
        await eventually(lambda: len(processes_named(mark)) == 2)
    finally:
        host.kill()
        await host.wait()
    await eventually(lambda: not processes_named(mark))
    assert list(tmp_path.rglob("left"))
    async with kind(tmp_path).start(CLOSED):
        pass
    assert not list(tmp_path.glob("*/*"))


async def test_a_snapshot_that_is_being_copied_outlasts_its_name(tmp_path):
    folders, elsewhere = Folders(tmp_path), Folders(tmp_path)
    async with folders.new() as saved:
        folders.publish(saved, "name")
    async with folders.snapshot("name") as held:
        await elsewhere.drop("name")
        assert held.is_dir()
    assert not held.exists()


async def test_a_root_that_cannot_be_made_is_named(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(SandboxUnavailable, match=r"cannot be kept in .*file"):
        await UnconfinedProvider(tmp_path / "file").probe()


async def test_the_toolchain_changes_when_a_tool_does(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    provider, seen = UnconfinedProvider(tmp_path), set()
    for version in ("1", "22"):
        seen.add(await provider.toolchain())
        (tmp_path / "node").write_text(version)
        (tmp_path / "node").chmod(0o755)
    assert len(seen | {await provider.toolchain()}) == 3


async def test_reprobots_own_virtualenv_is_not_the_sandboxs_python(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.defpath}")
    async with UnconfinedProvider(tmp_path).start(CLOSED) as plain:
        ask = "python3 -c 'import sys; print(sys.prefix == sys.base_prefix)'"
        assert (await plain.run(ask, timeout=60)).output == "True\n"
