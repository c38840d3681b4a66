"""What is dear to work out but can be lost, such as the results of base's tests."""

import hashlib
import time

from sqlalchemy import Connection, delete, func, insert, select, update
from sqlalchemy.exc import IntegrityError

from bot.store import tables
from bot.store.database import Database

MOST_CHARACTERS = 200_000_000


class Cache:
    """Past its size, what was used longest ago goes first."""

    def __init__(self, database: Database, size: int = MOST_CHARACTERS) -> None:
        self._database = database
        self._size = size

    async def get(self, key: str) -> str | None:
        table = tables.cache
        touch = update(table).where(table.c.key == _digest(key)).values(used_at=time.time())
        value = await self._database.transact(lambda db: db.scalar(touch.returning(table.c.value)))
        return None if value is None else str(value)

    async def put(self, key: str, value: str) -> None:
        table = tables.cache
        row = {"key": _digest(key), "used_at": time.time(), "size": len(value), "value": value}
        newer = func.sum(table.c.size).over(order_by=table.c.used_at.desc()).label("total")
        ranked = select(table.c.key, newer).subquery()
        surplus = select(ranked.c.key).where(ranked.c.total > self._size)

        def replace(db: Connection) -> None:
            db.execute(delete(table).where(table.c.key == row["key"]))
            db.execute(insert(table), row)
            db.execute(delete(table).where(table.c.key.in_(surplus)))

        try:
            await self._database.transact(replace)
        except IntegrityError:
            return  # another worker has just stored the same


def _digest(key: str) -> str:
    return hashlib.sha256(key.encode(errors="replace")).hexdigest()
