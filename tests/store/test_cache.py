import pytest
from sqlalchemy import text

from bot.store.cache import Cache

pytestmark = pytest.mark.anyio


async def test_what_was_used_longest_ago_goes_when_it_is_full(database):
    cache = Cache(database, size=10)
    await cache.put("a", "1234")
    await cache.put("b", "1234")
    assert await cache.get("a") == "1234"
    await cache.put("c", "1234")

    assert [await cache.get(key) for key in "abc"] == ["1234", None, "1234"]


RECIPE = "setup: [pip install .]\ntest: pytest tests/größe"


async def change(database, assignment, **values):
    await database.transact(lambda db: db.execute(text(f"UPDATE cache SET {assignment}"), values))


@pytest.mark.parametrize(
    "damaged",
    [
        "substr(value, 1, length(value) - 6)",
        "substr(value, 1, 3)",
        "replace(value, 'pip', 'pap')",
        "CAST(substr(CAST(value AS BLOB), 1, length(CAST(value AS BLOB)) - 2) AS TEXT)",
        "zeroblob(length(value))",
    ],
)
async def test_a_damaged_row_is_a_miss_until_it_is_stored_again(database, damaged):
    cache = Cache(database)
    await cache.put("recipe", RECIPE)
    await change(database, f"value = {damaged}")
    assert await cache.get("recipe") is None
    await cache.put("recipe", RECIPE)
    assert await cache.get("recipe") == RECIPE


async def test_a_row_with_no_checksum_is_read_unless_it_is_cut(database):
    cache = Cache(database)
    await cache.put("recipe", RECIPE)
    await change(database, "value = :value", value=RECIPE)
    assert await cache.get("recipe") == RECIPE
    await change(database, "value = :value", value=RECIPE.removesuffix("/größe"))
    assert await cache.get("recipe") is None
