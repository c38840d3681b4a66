"""A run's append-only event log, from which its conversation, command log and cost are read."""

import asyncio
from collections.abc import Callable, Sequence
from typing import Self

from pydantic import TypeAdapter, ValidationError
from sqlalchemy import func, insert, select
from sqlalchemy.exc import IntegrityError

from bot.domain.events import AssistantTurn, Ended, Event
from bot.domain.run_view import RunView
from bot.domain.spend import Meter, Spend
from bot.errors import ReprobotError
from bot.store import tables
from bot.store.database import Database
from bot.store.running import RunningCommands

_EVENT: TypeAdapter[Event] = TypeAdapter(Event)


class JournalConflict(Exception):
    """Another worker has appended to this run's journal, so this one must leave the run alone."""

    is_transient = True


class DamagedJournal(ReprobotError):
    code = "damaged_journal"

    def __init__(self, run_id: str) -> None:
        super().__init__(
            f"The stored record of run {run_id} is damaged. Remove the issue's label and add it "
            "again to start a new run."
        )


class Journal:
    def __init__(self, database: Database, run_id: str, events: Sequence[Event] = ()) -> None:
        self.run_id = run_id
        self.running = RunningCommands(database, run_id)
        self._database = database
        self._events = list(events)
        self._meter = Meter(self.view.since_last_end.events)
        self._watchers: list[Callable[[Event], None]] = []
        self._append_lock = asyncio.Lock()

    @classmethod
    async def open(cls, database: Database, run_id: str) -> Self:
        """Read a run's journal. Raises DamagedJournal."""
        table = tables.journal
        column = database.readable(table.c.event)
        query = select(column).where(table.c.run_id == run_id).order_by(table.c.seq)
        try:
            events = await database.transact(
                lambda db: [*map(_EVENT.validate_json, db.scalars(query))]
            )
        except ValidationError as error:
            raise DamagedJournal(run_id) from error
        return cls(database, run_id, events)

    @staticmethod
    async def length(database: Database, run_id: str) -> int:
        query = select(func.count()).where(tables.journal.c.run_id == run_id)
        return await database.transact(lambda db: db.scalars(query).one())

    @property
    def events(self) -> Sequence[Event]:
        return self._events

    @property
    def view(self) -> RunView:
        """A view of the events, which follows the journal as it grows."""
        return RunView(self._events)

    @property
    def spend(self) -> Spend:
        """What counts against the run's limits, which are fresh when a person resumes it."""
        return self._meter.spend

    def watch(self, watcher: Callable[[Event], None]) -> None:
        """Call `watcher` with each event from now on, once it is stored."""
        self._watchers.append(watcher)

    async def append(self, event: Event) -> None:
        # A cancelled caller must not leave a row in the database that is missing from memory.
        await asyncio.shield(self._append(event))

    async def _append(self, event: Event) -> None:
        async with self._append_lock:
            table, text = tables.journal, event.model_dump_json()
            place = {"run_id": self.run_id, "seq": len(self._events)}
            usd = event.cost_usd if isinstance(event, AssistantTurn) else 0
            row = place | {"at": event.at.timestamp(), "usd": usd, "event": text}
            try:
                await self._database.transact(lambda db: db.execute(insert(table), row))
            except IntegrityError:
                # The row is ours if the database restarted after the commit but before replying.
                there = select(table.c.event).filter_by(**place)
                if await self._database.transact(lambda db: db.scalar(there)) != text:
                    raise JournalConflict(self.run_id) from None
            self._events.append(event)
            if isinstance(event, Ended):
                self._meter = Meter()
            else:
                self._meter.add(event)
        for watcher in self._watchers:
            watcher(event)
