"""Tests that a full disk on the host is a transient fault, and never a command's result."""

import errno

import pytest

from sandbox import CLOSED, ProviderDown, SandboxLost
from sandbox.unconfined import UnconfinedProvider

pytestmark = pytest.mark.anyio


@pytest.fixture
def fill(monkeypatch):
    return lambda: monkeypatch.setattr("sandbox.host.folders.LEAST_FREE_BYTES", 1 << 60)


async def test_no_sandbox_starts(tmp_path, fill):
    fill()
    with pytest.raises(ProviderDown, match="is full"):
        async with UnconfinedProvider(tmp_path).start(CLOSED):
            pytest.fail("It started.")
    assert not list((tmp_path / "pool").iterdir())


async def test_a_command_gives_no_result(tmp_path, fill):
    async with UnconfinedProvider(tmp_path).start(CLOSED) as sandbox:
        fill()
        with pytest.raises(SandboxLost, match="is full"):
            await sandbox.run("false", timeout=60)


@pytest.mark.parametrize("is_full", [True, False])
async def test_it_is_named_as_the_cause_of_another_error(tmp_path, fill, is_full):
    async def fail():
        async with UnconfinedProvider(tmp_path).start(CLOSED):
            if is_full:
                fill()
            raise OSError(errno.EIO, "Input/output error")

    with pytest.raises(ProviderDown if is_full else OSError):
        await fail()
