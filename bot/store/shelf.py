"""Keeping records of one kind in one table."""

from typing import Any, Generic, TypeVar

from sqlalchemy import Connection, Table, insert, select, update
from sqlalchemy.exc import IntegrityError

from bot.store import tables
from bot.store.database import Database
from bot.store.records import Cue, KeptNote, Pull, Record, Run

R = TypeVar("R", bound=Record)


class Shelf(Generic[R]):
    def __init__(self, database: Database, table: Table, kind: type[R]) -> None:
        self._database = database
        self._table = table
        self._kind = kind

    async def add(self, record: R) -> bool:
        """False, and nothing changes, if its id is taken."""
        try:
            await self._database.transact(
                lambda db: db.execute(insert(self._table), self._row(record))
            )
        except IntegrityError:
            return False
        return True

    async def find(self, **columns: Any) -> list[R]:
        """Oldest first."""
        table = self._table
        query = select(table.c.position, table.c.document).filter_by(**columns).order_by("position")
        rows = await self._database.transact(lambda db: db.execute(query).all())
        return [
            self._kind.model_validate_json(document).model_copy(update={"position": position})
            for position, document in rows
        ]

    async def newest(self, **columns: Any) -> R | None:
        return next(reversed(await self.find(**columns)), None)

    async def fresh(self, record: R) -> R:
        return await self.newest(id=record.id) or record

    async def change(self, record: R, **changes: Any) -> R:
        """Only those fields, whatever another worker has done to the rest."""
        this = update(self._table).where(self._table.c.id == record.id)

        def lock_and_change(db: Connection) -> R:
            stored = db.scalars(this.values(id=record.id).returning(self._table.c.document)).one()
            changed = self._kind.model_validate_json(stored).model_copy(update=changes)
            db.execute(this.values(self._row(changed)))
            return changed

        return await self._database.transact(lock_and_change)

    def _row(self, record: R) -> dict[str, Any]:
        columns = record.model_dump(include=set(self._table.c.keys()))
        return columns | {"document": record.model_dump_json()}


class Shelves:
    def __init__(self, database: Database) -> None:
        self.runs = Shelf(database, tables.runs, Run)
        self.pulls = Shelf(database, tables.pulls, Pull)
        self.inbox = Shelf(database, tables.inbox, Cue)
        self.notes = Shelf(database, tables.notes, KeptNote)
