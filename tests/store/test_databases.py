"""Tests that run on both SQLite and a real PostgreSQL."""

import asyncio
import subprocess
import sys
from contextlib import AsyncExitStack, closing
from datetime import UTC, datetime, timedelta

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import insert, text, update

from bot.domain.events import AssistantTurn, Began, Usage
from bot.errors import UsageError
from bot.store import (
    DamagedJournal,
    Database,
    Journal,
    JournalConflict,
    Run,
    Store,
    WorkerRegistry,
    schema,
    tables,
)
from bot.store.cache import Cache

pytestmark = pytest.mark.anyio

RUN = Run(
    id="a", repository_id=2**40, delivery="", installation=1, repository="a/b", issue=1, label=""
)


@pytest.fixture
def database(either):
    return either


async def test_processes_that_start_at_once_end_with_the_schema_of_the_tables(url):
    start = "import sys; from bot.store import Database; print(); input(); Database(sys.argv[1])"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    starts = [
        await asyncio.create_subprocess_exec(sys.executable, "-c", start, url, **pipes)
        for _ in "ab"
    ]
    await asyncio.gather(*(each.stdout.readline() for each in starts))
    await asyncio.gather(*(each.communicate(b"\n") for each in starts))
    assert [each.returncode for each in starts] == [0, 0]

    def look(db):
        context = MigrationContext.configure(db)
        return context.get_current_revision(), compare_metadata(context, tables.metadata)

    with closing(Database(url)) as database:
        assert await database.transact(look) == (schema.REVISION, [])


async def test_a_newer_versions_database_is_refused(database, url):
    await database.transact(
        lambda db: db.execute(text("UPDATE alembic_version SET version_num='x'"))
    )
    with pytest.raises(UsageError, match="newer Reprobot"):
        Database(url)


def test_a_server_that_is_not_there_is_named_without_its_password(postgres):
    url = postgres.new_database().replace("reprobot@", "nobody:hunter2@")
    with pytest.raises(UsageError, match=r"nobody:\*\*\*@127.*does not exist"):
        Database(url)


async def test_spending_is_summed_and_only_one_worker_extends_a_run(database):
    await Store(database).runs.add(RUN)
    one, other = (Journal(database, RUN.id) for _ in "ab")
    now = datetime.now(UTC)
    for at, usd in [(now - timedelta(days=1), 4), (now, 1), (now, 0.5)]:
        await one.append(
            AssistantTurn(
                at=at, content=({"text": "\0"},), stop_reason="", usage=Usage(), cost_usd=usd
            )
        )
    with pytest.raises(JournalConflict):
        await other.append(Began())

    ledger = Store(database).ledger
    assert await ledger.spent_since(now - timedelta(hours=1)) == {RUN.repository_id: 1.5}
    for _ in "ab":
        await ledger.add({("runs", "proved"): 1})
    assert await ledger.figures() == {("runs", "proved"): 2}
    await Cache(database).put("key", "value")
    assert await Cache(database).get("key") == "value"


async def test_a_lock_is_held_by_one_at_a_time(database):
    seen = []

    async def hold():
        async with database.lock("same"):
            seen.append("in")
            await asyncio.sleep(0.05)
            seen.append("out")

    await asyncio.gather(hold(), hold())
    assert seen == ["in", "out", "in", "out"]


async def test_more_locks_than_the_pool_has_connections_leave_room_for_work(postgres):
    with closing(Database(postgres.new_database())) as database:
        async with asyncio.timeout(60), AsyncExitStack() as stack:
            for number in range(20):
                await stack.enter_async_context(database.lock(f"lock {number}"))
            assert await Store(database).runs.add(RUN)


async def test_a_worker_that_was_declared_dead_learns_of_it(database):
    roster = WorkerRegistry(database)
    for name in "ab":
        await roster.join(name)
    assert await roster.dead(60) == []
    assert await roster.dead(60, known=["a"]) == ["a"]
    assert (await roster.beat("a"), await roster.beat("b")) == (False, True)
    assert sorted(await roster.dead(-1)) == ["a", "b"]


async def test_a_journal_outlasts_a_crash_of_the_server(postgres):
    with closing(Database(postgres.new_database())) as database:
        journal = Journal(database, "run")
        await journal.append(Began())
        postgres.crash()
        await asyncio.gather(journal.append(Began()), asyncio.to_thread(postgres.start))
        assert len((await Journal.open(database, "run")).events) == 2


@pytest.mark.parametrize("damage", ["'{\"kind'", '\'{"kind": "unknown"}\''])
async def test_a_journal_that_cannot_be_read_is_named(database, damage):
    await Journal(database, "run").append(Began())
    await database.transact(
        lambda db: db.execute(update(tables.journal).values(event=text(damage)))
    )
    with pytest.raises(DamagedJournal, match="run run is damaged"):
        await Journal.open(database, "run")


async def test_a_frozen_process_loses_its_lock(url, monkeypatch):
    freeze = """if True:
        import asyncio, os, signal, sys
        import bot.store.database as module
        module.LEASE_SECONDS = 0.5
        async def freeze():
            async with module.Database(sys.argv[1]).lock("same"):
                print(flush=True)
                os.kill(os.getpid(), signal.SIGSTOP)
        asyncio.run(freeze())
    """
    Database(url).close()  # on a busy machine, the migrations would outlast so short a lease
    monkeypatch.setattr("bot.locks.LEASE_SECONDS", 0.5)
    holder = await asyncio.create_subprocess_exec(
        sys.executable, "-c", freeze, url, stdout=subprocess.PIPE
    )
    try:
        assert await holder.stdout.readline()
        with closing(Database(url)) as database:
            async with asyncio.timeout(60), database.lock("same"):
                assert holder.returncode is None
    finally:
        holder.kill()
        await holder.wait()


async def test_a_write_to_a_full_disk_waits_for_room(tmp_path):
    with closing(Database(f"sqlite:///{tmp_path}/test.db")) as database:
        limits = [10**6, 1]

        def write(db):
            db.exec_driver_sql(f"PRAGMA max_page_count={limits.pop()}")
            db.execute(insert(tables.workers).values(id="x" * 100_000, seen_at=1))

        await database.transact(write)
        assert (limits, len(await WorkerRegistry(database).alive())) == ([], 1)


def test_only_its_owner_can_read_a_new_sqlite_database(tmp_path):
    with closing(Database(f"sqlite:///{tmp_path}/test.db")):
        assert {file.stat().st_mode & 0o777 for file in tmp_path.glob("test.db*")} == {0o600}
