import asyncio

import pytest

from bot.domain.running import RunningCommand
from bot.store import running
from bot.store.running import RunningCommands

pytestmark = pytest.mark.anyio
FIRST, SECOND = (RunningCommand(by="harness", command=name) for name in ("first", "second"))


async def until_stored(database, commands):
    async with asyncio.timeout(30):
        while await RunningCommands(database, "run").read() != commands:  # noqa: ASYNC110
            await asyncio.sleep(0.01)


async def test_long_commands_are_listed_until_they_end_or_are_cancelled(database, monkeypatch):
    monkeypatch.setattr(running, "LONG_SECONDS", 0)
    commands = RunningCommands(database, "run")

    async def forever():
        async with commands.listing(SECOND):
            await asyncio.Event().wait()

    async with commands.listing(FIRST):
        other = asyncio.create_task(forever())
        await until_stored(database, [FIRST, SECOND])
        assert await RunningCommands(database, "another").read() == []
    assert await commands.read() == [SECOND]
    other.cancel()
    with pytest.raises(asyncio.CancelledError):
        await other
    assert await commands.read() == []


async def test_a_short_command_costs_no_write(database, monkeypatch):
    monkeypatch.setattr(running, "LONG_SECONDS", 600)
    monkeypatch.setattr(database, "transact", lambda _: pytest.fail("It used the database."))

    async with RunningCommands(database, "run").listing(FIRST):
        await asyncio.sleep(0)
