import pytest

from bot.store.cache import Cache

pytestmark = pytest.mark.anyio


async def test_what_was_used_longest_ago_goes_when_it_is_full(database):
    cache = Cache(database, size=10)
    await cache.put("a", "1234")
    await cache.put("b", "1234")
    assert await cache.get("a") == "1234"
    await cache.put("c", "1234")

    assert [await cache.get(key) for key in "abc"] == ["1234", None, "1234"]
