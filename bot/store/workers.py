"""The registry of live workers. It uses the database's clock, so machine clocks need not agree."""

from collections.abc import Collection
from typing import Any

from sqlalchemy import ColumnElement, Connection, delete, extract, func, insert, select, update

from bot.store import tables
from bot.store.database import Database

_GONE = 0
_UNIX_EPOCH_AS_A_JULIAN_DAY = 2_440_587.5


class WorkerRegistry:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._table = tables.workers

    async def join(self, worker: str) -> None:
        row = insert(self._table).values(id=worker, seen_at=self._now)
        await self._database.transact(lambda db: db.execute(row), retry=False)

    async def beat(self, worker: str) -> bool:
        """Record a heartbeat. Return False if other workers have declared this one dead."""
        mine = update(self._table).filter_by(id=worker).where(self._table.c.seen_at > _GONE)
        beat = mine.values(seen_at=self._now)
        return await self._database.transact(lambda db: db.execute(beat).rowcount, retry=False) > 0

    async def dead(self, silence: float | None, known: Collection[str] = ()) -> list[str]:
        """Mark as dead the `known` workers and any silent for `silence` s. Return all the dead."""
        table = self._table
        over: ColumnElement[bool] = table.c.id.in_(known)
        if silence is not None:
            over |= table.c.seen_at < self._now - silence

        def give_up(db: Connection) -> list[str]:
            found = list(db.scalars(select(table.c.id).where(over | (table.c.seen_at == _GONE))))
            if found:
                db.execute(update(table).where(over).values(seen_at=_GONE))
            return list(db.scalars(select(table.c.id).filter_by(seen_at=_GONE))) if found else []

        return await self._database.transact(give_up, retry=False)

    async def remove(self, workers: Collection[str]) -> None:
        rows = delete(self._table).where(self._table.c.id.in_(workers))
        await self._database.transact(lambda db: db.execute(rows))

    async def alive(self) -> list[str]:
        """Return the live workers' ids, sorted so that all agree on which is first."""
        query = select(self._table.c.id).where(self._table.c.seen_at > _GONE).order_by("id")
        return await self._database.transact(lambda db: list(db.scalars(query)), retry=False)

    @property
    def _now(self) -> ColumnElement[Any]:
        if self._database.is_shared:
            return extract("epoch", func.now())
        return (func.julianday("now") - _UNIX_EPOCH_AS_A_JULIAN_DAY) * 86_400
