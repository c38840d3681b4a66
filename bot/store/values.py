"""Small values that are stored permanently, such as the progress of catch-up."""

import hashlib

from sqlalchemy import select

from bot.store import tables
from bot.store.database import Database

_MARK = "sha256:"


class LastingValues:
    """A key-value store of text that is never evicted. A damaged row counts as missing."""

    def __init__(self, database: Database) -> None:
        self._database = database

    async def get(self, key: str) -> str | None:
        table = tables.lasting_values
        query = select(self._database.readable(table.c.value).label("value"), table.c.size)
        query = query.where(table.c.key == digest(key))
        row = await self._database.transact(lambda db: db.execute(query).first())
        return verified(row.value, row.size) if row else None

    async def put(self, key: str, value: str) -> None:
        row = {"size": len(value), "value": with_checksum(value)}
        insert = self._database.insert(tables.lasting_values)
        upsert = insert.values(key=digest(key), **row).on_conflict_do_update(
            index_elements=["key"], set_=row
        )
        await self._database.transact(lambda db: db.execute(upsert))


def with_checksum(value: str) -> str:
    return f"{_MARK}{digest(value)}\n{value}"


def verified(stored: str | bytes, size: int) -> str | None:
    """Return the value if it matches its checksum, or its size where a release stored none."""
    data = stored.encode() if isinstance(stored, str) else stored
    text = data.decode(errors="replace")
    if not text.startswith(_MARK):
        return text if len(text) == size and text.encode() == data else None
    checksum, _, value = text.removeprefix(_MARK).partition("\n")
    return value if checksum == digest(value) else None


def digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()
