"""The connection to the database."""

import asyncio
from collections.abc import Callable
from typing import TypeVar

from sqlalchemy import Connection, create_engine

from bot.store.tables import metadata

T = TypeVar("T")


class Database:
    def __init__(self, url: str) -> None:
        self._engine = create_engine(url, connect_args={"timeout": 30})
        with self._engine.connect() as connection:
            connection.exec_driver_sql("PRAGMA journal_mode=WAL")
        metadata.create_all(self._engine)

    async def transact(self, work: Callable[[Connection], T]) -> T:
        """Run `work` in one transaction, off the event loop."""

        def in_transaction() -> T:
            with self._engine.begin() as connection:
                return work(connection)

        return await asyncio.to_thread(in_transaction)

    def close(self) -> None:
        self._engine.dispose()
