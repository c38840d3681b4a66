"""The day's runs that no writer asked for, which have caps of their own."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from datetime import UTC, date, datetime

from pydantic import BaseModel

from bot.store.database import Database
from bot.store.values import LastingValues

_KEY = "unasked runs"


class UnaskedDay(BaseModel):
    day: date
    runs: dict[str, tuple[int, str]] = {}
    """Each run's repository id and author, by the run's id."""


class UnaskedRuns:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._values = LastingValues(database)

    async def today(self) -> UnaskedDay:
        """Return the runs that have been counted since 00:00 UTC."""
        empty = UnaskedDay(day=datetime.now(UTC).date())
        stored = await self._values.get(_KEY)
        found = UnaskedDay.model_validate_json(stored) if stored else empty
        return found if found.day >= empty.day else empty

    @asynccontextmanager
    async def editing(self) -> AsyncIterator[UnaskedDay]:
        """Yield today's runs, locked against other workers, and then store any change."""
        async with self._database.lock("unasked"):
            today = await self.today()
            before = dict(today.runs)
            yield today
            if today.runs != before:
                await self._values.put(_KEY, today.model_dump_json())
