"""Tests of sessions and the limit on guesses, on SQLite and PostgreSQL."""

import asyncio
from contextlib import closing
from types import SimpleNamespace

import pytest
from sqlalchemy import select

from bot.store import Database, access, tables
from bot.store.access import GuessLimit, Sessions

pytestmark = pytest.mark.anyio


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now=1e9, time=lambda: clock.now)
    monkeypatch.setattr(access, "time", clock)
    return clock


@pytest.fixture
def second(url, either):
    """The same database, as another process has it."""
    with closing(Database(url)) as database:
        yield database


async def test_a_session_ends_by_signing_out_by_a_new_token_or_by_age(either, second, clock):
    here, there = Sessions(either, "token"), Sessions(second, "token")
    ended, kept = await here.start(), await here.start()
    await there.end(ended)

    assert [await here.is_live(ended), await there.is_live(kept)] == [False, True]
    assert not await Sessions(either, "new token").is_live(kept)
    stored = await either.transact(lambda db: db.scalars(select(tables.sessions.c.id)).one())
    assert not await here.is_live(stored)
    clock.now += access.SESSION_SECONDS
    assert not await here.is_live(kept)


async def test_a_burst_across_processes_gets_ten_guesses_in_each_window(either, second, clock):
    limits = [GuessLimit(either), GuessLimit(second)] * 8
    for _window in range(2):
        waits = await asyncio.gather(*(each.record("a", is_right=False) for each in limits))
        assert sorted(waits) == [0] * 10 + [900] * 6
        clock.now += 899
        assert await limits[0].record("a", is_right=True) == 1
        assert await limits[0].record("b", is_right=True) == 0
        clock.now += 1


async def test_many_addresses_share_a_limit_that_spares_the_operators(either, clock, monkeypatch):
    monkeypatch.setattr(access, "GUESSES_OVERALL", 3)
    limit = GuessLimit(either)
    assert [await limit.record("operator", is_right=True) for _ in range(12)] == [0] * 12

    assert [await limit.record(name, is_right=False) for name in "abcd"] == [0, 0, 0, 900]
    assert await limit.record("e", is_right=True) == 900
    assert await limit.record("operator", is_right=True) == 0
    kept = await either.transact(lambda db: set(db.scalars(select(tables.guesses.c.client))))
    assert kept == {"*", "operator", *"abc"}
