"""A cache for values that are expensive to compute but safe to lose, like base's test results."""

import time
from contextlib import suppress

from sqlalchemy import Connection, delete, func, insert, select, update
from sqlalchemy.exc import IntegrityError

from bot.store import tables
from bot.store.database import Database
from bot.store.values import digest, verified, with_checksum

MOST_CHARACTERS = 200_000_000


class Cache:
    """A size-limited LRU cache of text in the database. A damaged row is a miss."""

    def __init__(self, database: Database, size: int = MOST_CHARACTERS) -> None:
        self._database = database
        self._size = size

    async def get(self, key: str) -> str | None:
        table = tables.cache
        touch = update(table).where(table.c.key == digest(key)).values(used_at=time.time())
        read = touch.returning(self._database.readable(table.c.value), table.c.size)
        row = await self._database.transact(lambda db: db.execute(read).first())
        return verified(*row) if row else None

    async def put(self, key: str, value: str) -> None:
        table = tables.cache
        stored = with_checksum(value)
        row = {"key": digest(key), "used_at": time.time(), "size": len(value), "value": stored}
        newer = func.sum(table.c.size).over(order_by=table.c.used_at.desc()).label("total")
        ranked = select(table.c.key, newer).subquery()
        surplus = select(ranked.c.key).where(ranked.c.total > self._size)

        def replace(db: Connection) -> None:
            db.execute(delete(table).where(table.c.key == row["key"]))
            db.execute(insert(table), row)
            db.execute(delete(table).where(table.c.key.in_(surplus)))

        with suppress(IntegrityError):  # another worker has just stored the same
            await self._database.transact(replace)
