"""Tests of sandboxes that lie on a snapshot, and of the copy that is made where none can."""

import asyncio
import shutil

import pytest

from sandbox import CLOSED, SandboxLost
from sandbox.local import LocalProvider, bubblewrap
from tests.sandbox.support import needs_bubblewrap

pytestmark = [pytest.mark.anyio, needs_bubblewrap]

needs_overlays = pytest.mark.skipif(
    bubblewrap.version(shutil.which("bwrap") or "bwrap") < (0, 11), reason="bubblewrap is too old"
)
FILL = "mkdir replaced; echo 1 | tee kept edited deleted replaced/old >/dev/null"
CHANGE = "echo 2 >edited; rm -r deleted replaced; mkdir replaced; echo 2 >replaced/new"
SHOW = "grep -r . | sort"
BEFORE = ["deleted:1", "edited:1", "kept:1", "replaced/old:1"]
AFTER = ["edited:2", "kept:1", "replaced/new:2"]


async def say(sandbox, command):
    result = await sandbox.run(f"set -e; {command}", timeout=60)
    assert result.exit_code == 0, result.output
    return result.output.split()


async def save(provider, name, command, start=None):
    async with provider.start(CLOSED, snapshot=start) as sandbox:
        said = await say(sandbox, command)
        await sandbox.snapshot(name)
    return said


async def find(root, pattern):
    return await asyncio.to_thread(lambda: list(root.glob(pattern)))


@needs_overlays
async def test_no_file_is_copied_and_each_keeps_its_identity(tmp_path):
    provider, identity = LocalProvider(tmp_path), "stat -c '%i %z' kept"
    original = await save(provider, "first", f"{FILL}; {identity}")
    await save(provider, "second", CHANGE, start="first")
    async with provider.start(CLOSED, snapshot="second") as sandbox:
        assert await say(sandbox, identity) == original
        assert len(await find(tmp_path, "pool/*/home/kept")) == 1


@pytest.mark.parametrize("overlay", [None, False], ids=["overlay", "copy"])
async def test_a_snapshot_of_a_restored_sandbox_outlasts_the_one_that_it_came_from(
    tmp_path, overlay
):
    provider = LocalProvider(tmp_path, overlay=overlay)
    await save(provider, "first", FILL)
    await save(provider, "second", CHANGE, start="first")
    async with provider.start(CLOSED, snapshot="first") as sandbox:
        assert await say(sandbox, SHOW) == BEFORE
    await provider.drop_snapshot("first")
    async with provider.start(CLOSED, snapshot="second") as sandbox:
        await provider.drop_snapshot("second")
        assert await say(sandbox, SHOW) == AFTER
    assert await find(tmp_path, "*/*") == []


async def test_a_sandbox_keeps_its_files_and_its_snapshot_none_of_its_later_writes(tmp_path):
    provider = LocalProvider(tmp_path)
    async with provider.start(CLOSED) as sandbox:
        late = "exec 3>>kept; (until test -e /tmp/go; do sleep 0.01; done; echo 2 >&3) &"
        await say(sandbox, f"{FILL}; {late}")
        await sandbox.snapshot("first")
        await say(sandbox, f"touch /tmp/go; {CHANGE}")
        async with provider.start(CLOSED, snapshot="first") as other:
            assert await say(other, SHOW) == BEFORE
        await provider.drop_snapshot("first")
        assert "kept:1" in await say(sandbox, SHOW)


@needs_overlays
async def test_without_overlays_a_whole_snapshot_is_copied_and_a_partial_one_is_missing(
    tmp_path, monkeypatch
):
    provider = LocalProvider(tmp_path / "root")
    await save(provider, "first", FILL)
    await save(provider, "second", CHANGE, start="first")
    monkeypatch.setattr("sandbox.local.home._try_overlay", lambda *_: False)

    provider = LocalProvider(tmp_path / "root")
    async with provider.start(CLOSED, snapshot="first") as sandbox:
        assert await say(sandbox, SHOW) == BEFORE
        assert len(await find(tmp_path, "root/pool/*/home/kept")) == 2
    assert not await provider.has_snapshot("second")
    with pytest.raises(SandboxLost, match="no snapshot named 'second'"):
        async with provider.start(CLOSED, snapshot="second"):
            pass
