"""A disk cache of values computed from git objects, keyed by object id.

It is only an optimisation: a cache that is busy, full or damaged behaves as an empty one.
"""

import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self
from zlib import crc32

from bot.git import Mirror

LARGEST = 400_000_000
_WAIT_SECONDS = 10
_KEYS_AT_ONCE = 500
_FAILURES = (sqlite3.Error, UnicodeDecodeError)  # an error's text may quote damaged bytes
_TRANSIENT = (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_FULL, sqlite3.SQLITE_CANTOPEN)


@dataclass(frozen=True)
class ObjectCache:
    """A SQLite cache that threads and processes may share. Its methods block.

    A `kind` names the cached values and includes a version, to be raised when their format or
    meaning changes.
    """

    path: Path
    largest: int = LARGEST

    @classmethod
    def of(cls, mirror: Mirror) -> Self:
        return cls(mirror.path / "codemap.sqlite")

    def get(self, kind: str, keys: Sequence[str]) -> dict[str, bytes]:
        found: dict[str, bytes] = {}
        with suppress(*_FAILURES), self._open() as database:
            for start in range(0, len(keys), _KEYS_AT_ONCE):
                some = keys[start : start + _KEYS_AT_ONCE]
                marks = ",".join("?" * len(some))
                query = f"""SELECT key, CAST(value AS BLOB) FROM kept
                            WHERE kind = ? AND key IN ({marks}) AND value NOT NULL"""
                for key, stored in database.execute(query, (kind, *some)):
                    if stored[:4] == _checksum(key, value := stored[4:]):
                        found[key] = value
        return found

    def put(self, kind: str, values: Mapping[str, bytes]) -> None:
        if not values:
            return
        with suppress(*_FAILURES), self._open() as database, database:
            rows = ((kind, key, _checksum(key, value) + value) for key, value in values.items())
            database.executemany("INSERT OR REPLACE INTO kept VALUES (?, ?, ?)", rows)
            self._trim(database)

    def _trim(self, database: sqlite3.Connection) -> None:
        """Evict the oldest rows until the cache fits. Any still needed are recomputed."""
        in_use = """SELECT (page_count - freelist_count) * page_size
                    FROM pragma_page_count, pragma_freelist_count, pragma_page_size"""
        oldest = """DELETE FROM kept WHERE rowid IN (SELECT rowid FROM kept ORDER BY rowid
                    LIMIT (SELECT count(*) / 4 + 1 FROM kept))"""
        while database.execute(in_use).fetchone()[0] > self.largest:
            if not database.execute(oldest).rowcount:
                break

    @contextmanager
    def _open(self) -> Iterator[sqlite3.Connection]:
        try:
            with closing(sqlite3.connect(self.path, timeout=_WAIT_SECONDS)) as database:
                database.execute(
                    "CREATE TABLE IF NOT EXISTS kept (kind, key, value, PRIMARY KEY (kind, key))"
                )
                yield database
        except _FAILURES as error:
            if getattr(error, "sqlite_errorcode", 0) & 0xFF not in _TRANSIENT:
                with suppress(OSError):
                    self.path.unlink()
            raise


def _checksum(key: str, value: bytes) -> bytes:
    """Return a row's CRC. SQLite checks its own structure, but not a row's contents."""
    return crc32(value, crc32(key.encode())).to_bytes(4)
