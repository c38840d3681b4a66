"""The day's runs that no writer asked for, which have caps of their own."""

from collections.abc import AsyncIterator, Collection
from contextlib import asynccontextmanager
from datetime import UTC, date, datetime

from pydantic import BaseModel
from sqlalchemy import func, select

from bot.store import tables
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

    async def spent_since(self, since: datetime, run_ids: Collection[str]) -> dict[int, float]:
        """Return the dollars that these runs have spent, per repository id."""
        journal, runs = tables.journal, tables.runs
        query = (
            select(runs.c.repository_id, func.sum(journal.c.usd))
            .join_from(journal, runs, runs.c.id == journal.c.run_id)
            .where(journal.c.at >= since.timestamp(), runs.c.id.in_(run_ids))
            .group_by(runs.c.repository_id)
        )
        rows = await self._database.transact(lambda db: db.execute(query).all())
        return {row[0]: row[1] for row in rows}
