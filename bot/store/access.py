"""The operator's sessions, and the count of wrong guesses at the token, for all processes."""

import hmac
import secrets
import time

from sqlalchemy import Connection, case, delete, select

from bot.store import tables
from bot.store.database import Database

SESSION_SECONDS = 7 * 86_400
WINDOW_SECONDS = 15 * 60
GUESSES_PER_CLIENT = 10
GUESSES_OVERALL = 100
_EVERYONE = "*"


class Sessions:
    """The sessions that were started with one token.

    A row's id is an HMAC of the cookie under the token. So the database holds nothing to sign in
    with, a cookie says nothing about the token, and a new token finds none of the old rows.
    """

    def __init__(self, database: Database, token: str) -> None:
        self._database = database
        self._token = token

    async def start(self) -> str:
        """Start a session and return its cookie. Expired sessions are deleted."""
        table, cookie, now = tables.sessions, secrets.token_urlsafe(32), time.time()
        insert = self._database.insert(table)
        row = insert.values(id=self._id(cookie), expires_at=now + SESSION_SECONDS)

        def add(db: Connection) -> None:
            db.execute(delete(table).where(table.c.expires_at <= now))
            db.execute(row.on_conflict_do_nothing())

        await self._database.transact(add)
        return cookie

    async def is_live(self, cookie: str) -> bool:
        query = select(tables.sessions.c.expires_at).filter_by(id=self._id(cookie))
        return (await self._database.transact(lambda db: db.scalar(query)) or 0) > time.time()

    async def end(self, cookie: str) -> None:
        this = delete(tables.sessions).filter_by(id=self._id(cookie))
        await self._database.transact(lambda db: db.execute(this))

    def _id(self, cookie: str) -> str:
        return hmac.digest(self._token.encode(), cookie.encode(), "sha256").hex()


class GuessLimit:
    """Limits wrong guesses for each client address, and for all of them together.

    An address that has lately given the right token is exempt from the overall limit, so that
    strangers elsewhere cannot shut it out.
    """

    def __init__(self, database: Database) -> None:
        self._database = database

    async def record(self, client: str, *, is_right: bool) -> float:
        """Count a guess and return 0, or return the seconds to wait if it may not be answered."""
        table, now = tables.guesses, time.time()
        insert = self._database.insert(table)
        is_over = table.c.resets_at <= now
        fresh = {"wrong": 0, "resets_at": now + WINDOW_SECONDS}
        renewed = {name: case((is_over, new), else_=table.c[name]) for name, new in fresh.items()}

        def window_of(db: Connection, name: str) -> tuple[int, float, float]:
            row = insert.values(client=name, known_until=0, **fresh)
            row = row.on_conflict_do_update(index_elements=["client"], set_=renewed)
            columns = table.c.wrong, table.c.resets_at, table.c.known_until
            return db.execute(row.returning(*columns)).one()

        def count(db: Connection) -> float:
            # Writing the shared row first makes guesses take turns, so a burst gets no extra ones.
            all_wrong, all_reset_at, _ = window_of(db, _EVERYONE)
            wrong, resets_at, known_until = window_of(db, client)
            wait = 0.0
            if wrong >= GUESSES_PER_CLIENT:
                wait = resets_at - now
            elif all_wrong >= GUESSES_OVERALL and known_until <= now:
                wait = all_reset_at - now
            elif is_right:
                mine = table.update().filter_by(client=client)
                db.execute(mine.values(known_until=now + SESSION_SECONDS))
            else:
                both = table.update().where(table.c.client.in_([client, _EVERYONE]))
                db.execute(both.values(wrong=table.c.wrong + 1))
            is_idle = (is_over | (table.c.wrong == 0)) & (table.c.known_until <= now)
            db.execute(delete(table).where(is_idle, table.c.client != _EVERYONE))
            return wait

        return await self._database.transact(count)
