"""The connection to the database: SQLite for one machine, PostgreSQL for several."""

import asyncio
import hashlib
import sqlite3
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

from sqlalchemy import (
    ColumnElement,
    Connection,
    Engine,
    LargeBinary,
    NullPool,
    Table,
    cast,
    create_engine,
    event,
    func,
    make_url,
    select,
)
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.exc import (
    DBAPIError,
    InterfaceError,
    OperationalError,
    ProgrammingError,
    SQLAlchemyError,
)

from bot.errors import ReprobotError, UsageError
from bot.lease import require_lease
from bot.locks import LEASE_SECONDS, leased
from bot.store.schema import upgrade
from sandbox.retry import NO_RETRY, RetryPolicy

T = TypeVar("T")

RETRY = RetryPolicy(minutes=5, longest_wait=2)
"""How long a transaction is retried while the server is down or the disk is full."""
_SQLITE_TRANSIENT = ("SQLITE_FULL", "SQLITE_BUSY", "SQLITE_IOERR")
_LOCK_FILES = 256
_POOL = {"pool_size": 5, "max_overflow": 10, "pool_timeout": 300}


class DatabaseDown(ReprobotError):
    code = "database_error"

    def __init__(self, error: DBAPIError) -> None:
        said = str(error.orig).partition("\n")[0]
        super().__init__(f"The database cannot be used: {said}")
        sqlite_code = getattr(error.orig, "sqlite_errorname", None)
        self.is_transient = not sqlite_code or sqlite_code.startswith(_SQLITE_TRANSIENT)
        if sqlite_code == "SQLITE_FULL" or "No space left" in said:
            self.code = "disk_full"


class Database:
    def __init__(self, url: str) -> None:
        """Connect, and upgrade the schema. Raises UsageError."""
        self.is_shared = not url.startswith("sqlite")
        self._engine = _postgresql(url, **_POOL) if self.is_shared else _sqlite(url)
        # Not from the pool: a lock's holder needs a second connection for its work.
        self._lockers = self._engine if not self.is_shared else _postgresql(url, poolclass=NullPool)
        try:
            upgrade(self._engine)
        except DBAPIError as error:
            where = self._engine.url.set(query={}).render_as_string(hide_password=True)
            raise UsageError(f"The database {where} cannot be used: {error.orig}") from None

    async def transact(self, work: Callable[[Connection], T], *, retry: bool = True) -> T:
        """Run `work` in one transaction, off the event loop.

        It is run again if the server restarts, perhaps after its commit took effect. Raises
        DatabaseDown.
        """

        def in_transaction() -> T:
            with self._engine.begin() as connection:
                return work(connection)

        async def attempt() -> T:
            await require_lease()
            try:
                return await asyncio.to_thread(in_transaction)
            except (OperationalError, InterfaceError) as error:
                raise DatabaseDown(error) from error

        policy = RETRY if retry else NO_RETRY
        return await policy.call(attempt, what="the database", is_transient=_is_down)

    def insert(self, table: Table) -> postgresql.Insert | sqlite.Insert:
        """Return this database's own INSERT, which can say what to do on a conflict."""
        return postgresql.insert(table) if self.is_shared else sqlite.insert(table)

    def readable(self, column: ColumnElement[str]) -> ColumnElement[Any]:
        """Return a text column as bytes in SQLite, whose driver takes bad text for an outage."""
        return column if self.is_shared else cast(column, LargeBinary)

    @asynccontextmanager
    async def lock(self, name: str) -> AsyncIterator[None]:
        """Hold a lock among all the processes that share this database. Do not nest them.

        A process that is frozen loses its locks after LEASE_SECONDS.
        """
        key = int.from_bytes(hashlib.sha256(name.encode()).digest()[:7])
        if not self.is_shared:
            folder = Path(str(self._engine.url.database)).parent / "locks"
            folder.mkdir(exist_ok=True)
            async with leased(folder / f"{name.partition(' ')[0]}-{key % _LOCK_FILES}"):
                yield
            return
        while not (holder := await self._take(key)):  # noqa: ASYNC110
            await asyncio.sleep(0.1)
        released = asyncio.Event()
        holding = asyncio.create_task(_hold(holder, released))
        try:
            yield
        finally:
            released.set()
            await asyncio.shield(holding)

    async def _take(self, key: int) -> Connection | None:
        """Try to take an advisory lock, and release it if the caller is cancelled meanwhile."""
        attempt = asyncio.ensure_future(asyncio.to_thread(self._try_lock, key))
        try:
            return await asyncio.shield(attempt)
        except asyncio.CancelledError:
            if holder := await attempt:
                await asyncio.to_thread(_unlock, holder)
            raise

    def _try_lock(self, key: int) -> Connection | None:
        """Return a connection that holds the advisory lock, or None if it cannot be taken.

        It uses no transaction, since an open one would block the building of an index.
        """
        with suppress(OperationalError):
            connection = self._lockers.connect().execution_options(isolation_level="AUTOCOMMIT")
            if connection.scalar(select(func.pg_try_advisory_lock(key))):
                with suppress(ProgrammingError):  # the setting is new in PostgreSQL 14
                    connection.exec_driver_sql(f"SET idle_session_timeout = '{LEASE_SECONDS:g}s'")
                return connection
            connection.close()
        return None

    def close(self) -> None:
        self._engine.dispose()


def _is_down(error: Exception) -> bool:
    return isinstance(error, DatabaseDown) and error.is_transient


async def _hold(holder: Connection, released: asyncio.Event) -> None:
    """Keep a lock's connection from going idle, and unlock it once it is released."""
    try:
        while not released.is_set():
            with suppress(TimeoutError):
                await asyncio.wait_for(released.wait(), LEASE_SECONDS / 10)
            if not released.is_set():
                with suppress(SQLAlchemyError):
                    await asyncio.to_thread(holder.scalar, select(1))
    finally:
        await asyncio.to_thread(_unlock, holder)


def _unlock(holder: Connection) -> None:
    with suppress(SQLAlchemyError), holder:  # a lost connection has lost its lock too
        holder.execute(select(func.pg_advisory_unlock_all()))


def _postgresql(url: str, **pool: Any) -> Engine:
    address = make_url(url).set(drivername="postgresql+psycopg")
    engine = create_engine(address, connect_args={"connect_timeout": 10}, **pool)

    @event.listens_for(engine, "connect")
    def limit_idle_transactions(connection: Any, _: Any) -> None:
        """Make the server end a frozen process's transaction, and so free its rows."""
        connection.execute(f"SET idle_in_transaction_session_timeout = '{LEASE_SECONDS:g}s'")
        connection.commit()

    return engine


def _sqlite(url: str) -> Engine:
    engine = create_engine(url, connect_args={"timeout": 30}, pool_timeout=300)
    with suppress(OSError):  # SQLite reports any problem, and gives its other files this mode
        Path(str(engine.url.database)).touch(0o600, exist_ok=False)

    @event.listens_for(engine, "connect")
    def tune(connection: sqlite3.Connection, _: Any) -> None:
        for _attempt in range(100):  # changing the mode does not wait for another process
            with suppress(sqlite3.OperationalError):
                connection.execute("PRAGMA journal_mode=WAL")
                break
            time.sleep(0.05)
        # Safe against a killed process. A power cut may lose the last rows, and corrupts nothing.
        connection.execute("PRAGMA synchronous=NORMAL")

    return engine
