"""What is expensive to work out but can be lost, such as the results of base's tests."""

import hashlib
import time

from sqlalchemy import Connection, LargeBinary, cast, delete, func, insert, select, update
from sqlalchemy.exc import IntegrityError

from bot.store import tables
from bot.store.database import Database

MOST_CHARACTERS = 200_000_000
_MARK = "sha256:"


class Cache:
    """Past its size, what was used longest ago goes first. A damaged row is a miss."""

    def __init__(self, database: Database, size: int = MOST_CHARACTERS) -> None:
        self._database = database
        self._size = size

    async def get(self, key: str) -> str | None:
        table = tables.cache
        touch = update(table).where(table.c.key == _digest(key)).values(used_at=time.time())

        def read(db: Connection) -> str | None:
            # SQLite may hold bytes that are not text, which its driver would refuse to read.
            is_sqlite = db.dialect.name == "sqlite"
            value = cast(table.c.value, LargeBinary) if is_sqlite else table.c.value
            row = db.execute(touch.returning(value, table.c.size)).first()
            return _if_whole(row[0] if is_sqlite else row[0].encode(), row[1]) if row else None

        return await self._database.transact(read)

    async def put(self, key: str, value: str) -> None:
        table = tables.cache
        stored = f"{_MARK}{_digest(value)}\n{value}"
        row = {"key": _digest(key), "used_at": time.time(), "size": len(value), "value": stored}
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


def _if_whole(stored: bytes, size: int) -> str | None:
    """Return the value if it matches its checksum, or its size where a release stored none."""
    text = stored.decode(errors="replace")
    if not text.startswith(_MARK):
        return text if len(text) == size and text.encode() == stored else None
    checksum, _, value = text.removeprefix(_MARK).partition("\n")
    return value if checksum == _digest(value) else None


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()
