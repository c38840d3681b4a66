import sqlite3
from contextlib import closing

import psycopg
import pytest

from bot.doctor import database as doctor
from bot.store import Database, WorkerRegistry

pytestmark = pytest.mark.anyio


@pytest.fixture
def check(checkup, configure):
    async def run(url):
        checkup.rows.clear()
        await doctor.check_database(checkup, configure(REPROBOT_APP_ID="1"), lambda: url)

    return run


def dump(path):
    with closing(sqlite3.connect(path)) as db:
        return list(db.iterdump())


async def test_a_missing_file_is_not_created_and_a_damaged_one_fails(check, checkup, tmp_path):
    await check(f"sqlite:///{tmp_path}/a.db")
    assert (checkup.having("passed"), list(tmp_path.iterdir())) == (["database.connection"], [])

    (tmp_path / "a.db").write_text("Not a database." * 100)
    await check(f"sqlite:///{tmp_path}/a.db")
    assert "not a database" in checkup.said("database.connection", "failed")


async def test_another_schema_is_reported_and_left_as_it_is(
    check, checkup, database, tmp_path, monkeypatch
):
    path = tmp_path / "test.db"
    before = dump(path)
    monkeypatch.setattr(doctor, "REVISION", "next")

    await check(f"sqlite:///{path}")
    assert "Back it up" in checkup.said("database.schema", "warning")
    assert checkup["database.write"].status == "passed"
    assert dump(path) == before

    await database.transact(
        lambda db: db.exec_driver_sql("UPDATE alembic_version SET version_num='z'")
    )
    await check(f"sqlite:///{path}")
    assert "newer Reprobot" in checkup.said("database.schema", "failed")


async def test_postgresql_is_not_migrated_and_has_to_take_writes(check, checkup, postgres):
    url = postgres.new_database()
    await check(url)
    assert checkup.having("failed", "warning") == ["database.workers"]
    with psycopg.connect(url) as db:
        assert db.execute("SELECT * FROM pg_tables WHERE schemaname = 'public'").fetchall() == []

    with closing(Database(url)) as database:
        await WorkerRegistry(database).join("one")
        await check(f"{url}?options=-cdefault_transaction_read_only%3Don")
        assert "read-only" in checkup.said("database.write", "failed")
        assert "1 process" in checkup.said("database.workers", "passed")

        await database.transact(lambda db: db.exec_driver_sql("UPDATE workers SET seen_at = 1"))
        await check(url)
        assert checkup.having("failed", "warning") == ["database.workers"]


@pytest.mark.parametrize("place", ["{dead}/name", "127.0.0.1:port/name"])
async def test_a_wrong_url_fails_without_its_password(check, checkup, dead_url, place):
    await check("postgresql://me:pw42@" + place.format(dead=dead_url.removeprefix("http://")))

    assert "pw42" not in checkup.said("database.connection", "failed")
