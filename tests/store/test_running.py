import asyncio

import pytest

from bot.config import Suite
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


async def test_a_checkout_lists_its_command_redacted(bench, monkeypatch, tmp_path):
    monkeypatch.setattr(running, "LONG_SECONDS", 0)
    command = f": not-for-show; until test -e {tmp_path}/seen; do sleep 0.01; done; echo 1..0"
    calc = await bench({"a.txt": ""}, suites=[Suite(runner="tap", command=command)])
    calc.workspace.redact.add(["not-for-show"])
    commands = calc.workspace.run_context.journal.running

    suite = asyncio.create_task(calc.prover.passing_on_base())
    async with asyncio.timeout(60):
        while not (found := [c for c in await commands.read() if "until" in c.command]):  # noqa: ASYNC110
            await asyncio.sleep(0.01)
    (tmp_path / "seen").touch()
    await suite

    assert (found[0].by, found[0].purpose) == ("harness", "tests on base")
    assert ": [redacted]; until" in found[0].command
    assert await commands.read() == []
