import asyncio
import os

import pytest
from structlog.testing import capture_logs

from bot import locks

pytestmark = pytest.mark.anyio


async def test_a_holder_that_is_running_keeps_its_lease_and_the_wait_is_logged(
    tmp_path, monkeypatch
):
    monkeypatch.setattr(locks, "LEASE_SECONDS", 0.2)
    monkeypatch.setattr(locks, "LOG_AFTER_SECONDS", 0.6)
    path = tmp_path / "lock"

    async def take_next():
        async with locks.leased(path):
            pass

    with capture_logs() as logs:
        async with locks.leased(path):
            waiter = asyncio.create_task(take_next())
            while not (logs or waiter.done()):
                await asyncio.wait([waiter], timeout=0.05)
            assert not waiter.done()
        await waiter
    assert [each["event"] for each in logs] == ["waiting for a lock"]


async def test_those_who_wait_for_a_frozen_holder_continue_one_at_a_time(tmp_path, monkeypatch):
    monkeypatch.setattr(locks, "LEASE_SECONDS", 0.2)
    path, order = tmp_path / "lock", []

    async def work():
        async with locks.leased(path):
            order.append("in")
            await asyncio.sleep(0.1)
            order.append("out")

    frozen = os.open(path, os.O_CREAT)
    try:
        assert locks.try_lock(frozen)
        await asyncio.gather(work(), work(), work())
    finally:
        os.close(frozen)
    assert order == ["in", "out"] * 3
