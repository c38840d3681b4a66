"""Tests that lasting values survive cache eviction, and are migrated from the cache."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from alembic import command
from alembic.config import Config
from sqlalchemy import create_engine, func, insert, make_url, select, text

from bot.store import Database, LastingValues, tables
from bot.store.cache import Cache
from bot.store.values import digest, with_checksum

pytestmark = pytest.mark.anyio

SAVED = sorted(Path(__file__).with_name("saved").glob("*.sql"))
RECIPE = "setup: [pip install .]\ntest: pytest tests/größe"


async def count_values(database):
    query = select(func.count()).select_from(tables.lasting_values)
    return await database.transact(lambda db: db.scalar(query))


async def test_a_full_cache_evicts_none(database):
    values, cache = LastingValues(database), Cache(database, size=4)
    await values.put("floor", "1234")
    for key in ("floor", "other"):
        await cache.put(key, "5678")

    assert (await values.get("floor"), await cache.get("floor")) == ("1234", None)


async def test_a_damaged_value_is_missing_until_it_is_stored_again(database):
    values = LastingValues(database)
    await values.put("recipe", RECIPE)
    damage = text("UPDATE lasting_values SET value = replace(value, 'pip', 'pap')")
    await database.transact(lambda db: db.execute(damage))
    assert await values.get("recipe") is None
    await values.put("recipe", RECIPE)
    assert await values.get("recipe") == RECIPE


@pytest.mark.parametrize("saved", SAVED, ids=lambda path: path.stem)
async def test_a_saved_database_keeps_its_start_time_its_catch_up_times_and_its_labels(
    saved, tmp_path
):
    with closing(sqlite3.connect(tmp_path / "old.db")) as old:
        old.executescript(saved.read_text())
        ((installation,),) = old.execute("SELECT document ->> 'installation' FROM runs")
        has_table = "CREATE TABLE lasting_values" in saved.read_text()
        kept = len(old.execute("SELECT * FROM lasting_values").fetchall()) if has_table else 4
        query = f"SELECT value FROM {'lasting_values' if has_table else 'cache'} WHERE key = ?"
        ((floor,),) = old.execute(query, [digest("catch-up began")])

    with closing(Database(f"sqlite:///{tmp_path}/old.db")) as database:
        values = LastingValues(database)
        assert await values.get("catch-up began") == floor.rpartition("\n")[2]
        assert json.loads(await values.get(f"labels {installation}")) == {
            "tries_left": {"7000000001": 0}
        }
        for name in ("deliveries", installation):
            assert json.loads(await values.get(f"catch-up {name}"))["by_list"]
        assert await count_values(database) == kept  # base's test results stay behind


@pytest.mark.parametrize("kind", ["sqlite", "postgresql"])
@pytest.mark.parametrize("stored", [str, with_checksum], ids=["as released", "with checksums"])
async def test_a_recipe_is_carried_over_and_test_results_are_not(kind, stored, request, tmp_path):
    url = address = f"sqlite:///{tmp_path}/old.db"
    if kind == "postgresql":
        url = request.getfixturevalue("postgres").new_database()
        address = make_url(url).set(drivername="postgresql+psycopg")
    cached = {"recipe a": RECIPE, "base 1": '{"tests":{}}', "base 2": "too slow"}
    engine = create_engine(address)
    with engine.begin() as db:
        config = Config(attributes={"connection": db})
        config.set_main_option("script_location", "bot.store:migrations")
        command.upgrade(config, "1")
        for key, value in cached.items():
            row = {"key": digest(key), "used_at": 0, "size": len(value), "value": stored(value)}
            db.execute(insert(tables.cache), row)
    engine.dispose()

    with closing(Database(url)) as database:
        values = LastingValues(database)
        assert (await values.get("recipe a"), await count_values(database)) == (RECIPE, 1)
        await values.put("recipe a", "another")
        assert await values.get("recipe a") == "another"
