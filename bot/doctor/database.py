"""Checks of the database. Nothing here migrates it, and every write is rolled back."""

import asyncio
import os
import secrets
import tempfile
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import closing
from pathlib import Path

from alembic.config import Config
from alembic.script import ScriptDirectory
from sqlalchemy import (
    URL,
    Connection,
    Engine,
    NullPool,
    create_engine,
    func,
    insert,
    inspect,
    make_url,
    select,
    text,
)
from sqlalchemy.exc import ArgumentError, DBAPIError

from bot.doctor.checkup import Checkup, Diagnosis
from bot.errors import ReprobotError
from bot.report.figures import count
from bot.settings import Settings
from bot.store import Database, tables
from bot.store.schema import REVISION

_SECONDS = 8
_CONNECT_REMEDY = "Check REPROBOT_DATABASE_URL, and that the server is up and lets this machine in."
_FILE_REMEDY = (
    "Let this user write to it and its folder, on a local disk. If it is damaged, restore it."
)
_RIGHTS_REMEDY = "Make Reprobot's user the database's owner, and use a primary, not a replica."


async def check_database(checkup: Checkup, settings: Settings, url: Callable[[], str]) -> None:
    try:
        engine = _engine(url())
    except (ReprobotError, ArgumentError, ValueError) as error:
        # A malformed URL is quoted in the error, perhaps in pieces that would not be masked.
        cause = str(error) if isinstance(error, ReprobotError) else "Its URL is malformed."
        checkup.record("database.connection", Diagnosis("failed", cause, _CONNECT_REMEDY))
        return
    is_file = engine.dialect.name == "sqlite"
    reach, rights = (_FILE_REMEDY, _FILE_REMEDY) if is_file else (_CONNECT_REMEDY, _RIGHTS_REMEDY)
    if is_file and not os.path.exists(path := Path(str(engine.url.database))):  # noqa: ASYNC240
        await checkup.run(
            "database.connection", _in_daemon_thread(lambda: _try_new_database(path)), _FILE_REMEDY
        )
        return
    checks = _DatabaseChecks(engine, settings)
    if not await checkup.run("database.connection", checks.run(checks.connection), reach):
        return
    if await checkup.run("database.schema", checks.run(checks.schema), rights):
        await checkup.run("database.write", checks.run(checks.write), rights)
        await checkup.run("database.workers", checks.run(checks.workers), rights)


def _engine(url: str) -> Engine:
    address = make_url(url)
    if address.get_backend_name() == "sqlite":
        return create_engine(address, poolclass=NullPool, connect_args={"timeout": _SECONDS})
    address = address.set(drivername="postgresql+psycopg")
    return create_engine(address, poolclass=NullPool, connect_args={"connect_timeout": _SECONDS})


def _try_new_database(path: Path) -> Diagnosis:
    with tempfile.TemporaryDirectory(prefix="doctor-", dir=path.parent) as folder:
        Database(URL.create("sqlite", database=f"{folder}/trial.db").render_as_string()).close()
    return Diagnosis("passed", f"{path} is not there yet. A trial database beside it worked.")


class _DatabaseChecks:
    def __init__(self, engine: Engine, settings: Settings) -> None:
        self._engine = engine
        self._settings = settings
        self._is_file = engine.dialect.name == "sqlite"
        self._revision: str | None = None

    async def run(self, check: Callable[[Connection], Diagnosis]) -> Diagnosis:
        """Run a check on a connection of its own, and roll back whatever it wrote."""

        def connected() -> Diagnosis:
            try:
                with closing(self._engine.connect()) as db:  # closing rolls back
                    return check(db)
            except DBAPIError as error:
                raise ReprobotError(f"{self._place}: {error.orig}") from None

        return await _in_daemon_thread(connected)

    @property
    def _place(self) -> str:
        url = self._engine.url
        return (
            str(url.database)
            if self._is_file
            else f"{url.database} on {url.host or 'this machine'}"
        )

    def connection(self, db: Connection) -> Diagnosis:
        inspect(db).get_table_names()
        version = ".".join(map(str, db.dialect.server_version_info or ()))
        kind = "SQLite" if self._is_file else "PostgreSQL"
        return Diagnosis("passed", f"Connected to {self._place}: {kind} {version}.")

    def schema(self, db: Connection) -> Diagnosis:
        if inspect(db).has_table("alembic_version"):
            self._revision = db.scalar(text("SELECT version_num FROM alembic_version"))
        if self._revision == REVISION:
            return Diagnosis("passed", f"It has schema {REVISION}, which is this version's.")
        if self._revision is None:
            return Diagnosis("passed", "It has no schema yet. Reprobot makes one when it starts.")
        if self._revision in _known_revisions():
            detail = f"It has schema {self._revision}, and this version has {REVISION}."
            remedy = "Back it up. The next `serve`, `worker`, `fix` or `prove` will upgrade it."
            return Diagnosis("warning", detail, remedy)
        detail = f"It has schema {self._revision}, from a newer Reprobot than this one."
        return Diagnosis("failed", detail, "Upgrade this one, or restore an earlier backup.")

    def write(self, db: Connection) -> Diagnosis:
        """Try inserting a row, and creating a table and a schema as upgrades and the queue do."""
        name = f"doctor_{secrets.token_hex(6)}"
        if self._is_file:
            db.exec_driver_sql("BEGIN IMMEDIATE")  # or the driver would commit a CREATE
        if self._revision == REVISION:
            db.execute(insert(tables.cache).values(key=name, used_at=0, size=0, value=""))
        db.exec_driver_sql(f"CREATE TABLE {name} (n INTEGER)")
        if not self._is_file and not inspect(db).has_schema("dbos"):
            db.exec_driver_sql(f"CREATE SCHEMA {name}")
        return Diagnosis("passed", "A write worked, and was rolled back.")

    def workers(self, db: Connection) -> Diagnosis:
        alive = 0
        if self._revision:
            now = time.time() if self._is_file else func.extract("epoch", func.now())
            heard = tables.workers.c.seen_at > now - self._settings.worker_timeout
            alive = db.scalar(select(func.count()).where(heard)) or 0
        if alive:
            return Diagnosis("passed", f"{count(alive, 'process', 'processes')} running.")
        if not self._settings.app_id:
            return Diagnosis("skipped", "Only the App has workers.")
        return Diagnosis("warning", "No process is running.", "Start `reprobot serve`.")


def _known_revisions() -> set[str]:
    config = Config()
    config.set_main_option("script_location", "bot.store:migrations")
    return {script.revision for script in ScriptDirectory.from_config(config).walk_revisions()}


async def _in_daemon_thread(work: Callable[[], Diagnosis]) -> Diagnosis:
    """Run `work` on a daemon thread. Unlike asyncio's threads, it cannot delay the exit."""
    result: Future[Diagnosis] = Future()
    result.set_running_or_notify_cancel()

    def run() -> None:
        try:
            result.set_result(work())
        except Exception as error:
            result.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return await asyncio.wrap_future(result)
