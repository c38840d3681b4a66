"""The long commands that a run is executing, stored so that any process can show them."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from pydantic import TypeAdapter

from bot.domain.running import RunningCommand
from bot.store.cache import Cache
from bot.store.database import Database

LONG_SECONDS: float = 1
"""A command that ends sooner is never stored, and so costs no write."""
_COMMANDS = TypeAdapter(list[RunningCommand])


class RunningCommands:
    """One run's running commands. They are kept in the cache, since they are safe to lose."""

    def __init__(self, database: Database, run_id: str) -> None:
        self._cache = Cache(database)
        self._key = f"running commands {run_id}"
        self._commands: list[RunningCommand] = []
        self._write_lock = asyncio.Lock()

    async def read(self) -> list[RunningCommand]:
        """Return the stored commands, including any that a crashed worker left."""
        return _COMMANDS.validate_json(await self._cache.get(self._key) or "[]")

    @asynccontextmanager
    async def listing(self, command: RunningCommand) -> AsyncIterator[None]:
        """List the command from LONG_SECONDS on, until the block ends."""
        ended = asyncio.Event()
        lister = asyncio.create_task(self._list_until(command, ended))
        try:
            yield
        finally:
            ended.set()
            await lister

    async def _list_until(self, command: RunningCommand, ended: asyncio.Event) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(LONG_SECONDS):
                await ended.wait()
            return
        self._commands.append(command)
        try:
            await self._write()
            await ended.wait()
        finally:
            self._commands.remove(command)
        await self._write()

    async def _write(self) -> None:
        async with self._write_lock:
            await self._cache.put(self._key, _COMMANDS.dump_json(self._commands).decode())
