"""Typed access to a table of records, each stored as a JSON document."""

from typing import Any, Generic, TypeVar

from pydantic import Field
from sqlalchemy import ColumnElement, Connection, Select, Table, delete, insert, select, update
from sqlalchemy.exc import IntegrityError

from bot.domain import Frozen
from bot.store.database import Database


class Record(Frozen):
    id: str
    repository_id: int
    position: int = Field(0, exclude=True)
    """The row's sequence number in its table, set when the record is read."""


R = TypeVar("R", bound=Record)


class RecordTable(Generic[R]):
    """A table whose records can be added, read and removed. A subclass says how they change."""

    def __init__(self, database: Database, table: Table, kind: type[R]) -> None:
        self._database = database
        self._table = table
        self._kind = kind

    async def add(self, record: R) -> bool:
        """Insert a record. Return False, and change nothing, if its id exists."""
        try:
            await self._database.transact(lambda db: self._insert(db, record))
        except IntegrityError:
            return False
        return True

    def _insert(self, db: Connection, record: R) -> None:
        db.execute(insert(self._table), self._row(record))

    async def remove(self, record: R) -> None:
        this = delete(self._table).filter_by(id=record.id)
        await self._database.transact(lambda db: db.execute(this))

    async def find(self, *conditions: ColumnElement[bool], **columns: Any) -> list[R]:
        """Return the matching records, oldest first."""
        return await self._read(
            self._select.where(*conditions).filter_by(**columns).order_by("position")
        )

    async def latest(self, most: int, **columns: Any) -> list[R]:
        """Return up to `most` matching records, newest first."""
        newest = self._table.c.position.desc()
        return await self._read(self._select.filter_by(**columns).order_by(newest).limit(most))

    @property
    def _select(self) -> Select[Any, Any]:
        return select(self._table.c.position, self._table.c.document)

    async def _read(self, query: Select[Any, Any]) -> list[R]:
        def read(db: Connection) -> list[R]:
            return [
                self._kind.model_validate_json(document).model_copy(update={"position": position})
                for position, document in db.execute(query)
            ]

        return await self._database.transact(read)

    async def newest(self, **columns: Any) -> R | None:
        return next(iter(await self.latest(1, **columns)), None)

    async def fresh(self, record: R) -> R:
        """Reload a record, or return it unchanged if it has been deleted."""
        return await self.newest(id=record.id) or record

    async def _change(self, record: R, **changes: object) -> R:
        """Update only these fields, keeping other workers' changes, and return the new record.

        Raises ValidationError for a field or a value that the record cannot have.
        """
        table = self._table
        this = update(table).where(table.c.id == record.id)

        def lock_and_change(db: Connection) -> R:
            lock = this.values(id=record.id).returning(table.c.position, table.c.document)
            position, document = db.execute(lock).one()
            fields = dict(self._kind.model_validate_json(document), position=position) | changes
            changed = self._kind.model_validate(fields, extra="forbid")
            db.execute(this.values(self._row(changed)))
            return changed

        return await self._database.transact(lock_and_change)

    def _row(self, record: R) -> dict[str, Any]:
        columns = record.model_dump(include=set(self._table.c.keys()), by_alias=False)
        return columns | {"document": record.model_dump_json()}


class EditableTable(RecordTable[R]):
    """A table of records that have no state machine, so that any field may be changed."""

    async def change(self, record: R, **changes: object) -> R:
        return await self._change(record, **changes)
