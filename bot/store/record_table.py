"""Typed access to the tables of records, and the Store that groups them."""

from collections.abc import Collection
from typing import Any, Generic, TypeVar

from sqlalchemy import ColumnElement, Connection, Select, Table, delete, insert, select, update
from sqlalchemy.exc import IntegrityError

from bot.store import tables
from bot.store.database import Database
from bot.store.records import InboxItem, KeptNote, OutboxMessage, Pull, Record, Run
from bot.store.values import LastingValues

R = TypeVar("R", bound=Record)


class RecordTable(Generic[R]):
    def __init__(self, database: Database, table: Table, kind: type[R]) -> None:
        self._database = database
        self._table = table
        self._kind = kind

    async def add(self, record: R) -> bool:
        """Insert a record. Return False, and change nothing, if its id exists."""
        try:
            await self._database.transact(
                lambda db: db.execute(insert(self._table), self._row(record))
            )
        except IntegrityError:
            return False
        return True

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

    async def change(self, record: R, **changes: Any) -> R:
        """Update only these fields, keeping other workers' changes, and return the new record."""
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


class Store:
    def __init__(self, database: Database) -> None:
        self._database = database
        self.runs = RecordTable(database, tables.runs, Run)
        self.pulls = RecordTable(database, tables.pulls, Pull)
        self.inbox = RecordTable(database, tables.inbox, InboxItem)
        self.outbox = RecordTable(database, tables.outbox, OutboxMessage)
        self.notes = RecordTable(database, tables.notes, KeptNote)
        self.values = LastingValues(database)

    async def stop(self, run: Run, why: str) -> bool:
        """Ask a run to stop, and return whether it was unfinished or waiting.

        A waiting run is resumed once more, so that it can report that it has stopped.
        """
        if not run.finished:
            run = await self.runs.change(run, stop=why)  # it may have ended since it was read
        if run.finished and run.outcome == "waiting":
            await self.runs.change(run, stop=why, finished=False, stint=run.stint + 1)
            return True
        return not run.finished

    async def unnoticed_runs(self) -> list[Run]:
        """Return the unfinished runs that have neither started nor been announced as queued."""
        return await self.runs.find(tables.runs.c.noticed < tables.runs.c.stint, finished=False)

    async def pull_states(self) -> dict[str, str]:
        """Return each pull request's state, by the id of the run that opened it."""
        query = select(tables.pulls.c.run, tables.pulls.c.state)
        return await self._database.transact(lambda db: {r[0]: r[1] for r in db.execute(query)})

    async def forget_issue(self, repository_id: int, issue: int, runs: Collection[str]) -> None:
        """Delete an issue's records and journals, unless a run is unfinished or not in `runs`."""
        here = {"repository_id": repository_id, "issue": issue}
        ids = select(tables.runs.c.id).filter_by(**here)
        live = ids.where(tables.runs.c.id.not_in(runs) | ~tables.runs.c.finished)

        def forget(db: Connection) -> None:
            if not db.scalar(live):
                db.execute(delete(tables.journal).where(tables.journal.c.run_id.in_(runs)))
                for table in (tables.inbox, tables.pulls, tables.runs):
                    db.execute(delete(table).filter_by(**here))

        await self._database.transact(forget)
