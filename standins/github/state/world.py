"""The state that all repositories share: accounts, the App's name, ids, the clock and one lock."""

import itertools
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from pathlib import Path


@dataclass
class User:
    login: str
    id: int
    type: str
    deleted: bool = False


def this_second() -> datetime:
    return datetime.now(UTC).replace(microsecond=0)


@dataclass(eq=False, repr=False)
class World:
    root: Path
    permissions: dict[str, str]
    events: list[str]
    url: str = ""
    app_id: int = 4242
    client_id: str = "Iv23liStandIn"
    slug: str = "reprobot"
    owner: str = "acme"
    generation: int = 0  # how many Apps have been registered from a manifest
    enterprise: bool = False  # an Enterprise Server has its API and its Apps under other paths
    apps_bypass_locks: bool = False  # whether Apps can comment on locked issues; reportedly not
    reports_minimized: bool = True  # whether REST comments have `minimized`; not on older servers
    token_lifetime: timedelta = timedelta(hours=1)
    # GitHub's times are whole seconds, and a test acts much faster than a person. So each action
    # by a person is stamped at least this long after the last. Set it to zero to get ties.
    action_interval: timedelta = timedelta(seconds=1)
    now: datetime = field(default_factory=this_second)
    users: dict[str, User] = field(default_factory=dict)
    lock: threading.RLock = field(default_factory=threading.RLock)
    _ids: Iterator[int] = field(default_factory=lambda: itertools.count(2**32 + 1))
    _depth: int = 0

    @property
    def bot(self) -> str:
        return f"{self.slug}[bot]"

    @property
    def api_url(self) -> str:
        return f"{self.url}/api/v3" if self.enterprise else self.url

    @property
    def app_url(self) -> str:
        return f"{self.url}/{'github-apps' if self.enterprise else 'apps'}/{self.slug}"

    @contextmanager
    def acting(self, login: str) -> Iterator[datetime]:
        """Hold the lock for one action, and yield the timestamp that all its effects share."""
        with self.lock:
            is_person = self.user(login).type != "Bot"
            if self._depth == 0:
                self.now = max(this_second(), self.now + self.action_interval * is_person)
            self._depth += 1
            try:
                yield self.now
            finally:
                self._depth -= 1

    def next_id(self) -> int:
        return next(self._ids)

    def number_from(self, first: int) -> None:
        self._ids = itertools.count(first)

    def user(self, login: str) -> User:
        """Return the account with this login, creating it on first use."""
        with self.lock:
            if login.casefold() not in self.users:
                kind = "Bot" if login.endswith("[bot]") else "User"
                self.users[login.casefold()] = User(login, self.next_id(), kind)
            return self.users[login.casefold()]

    def delete_user(self, login: str) -> None:
        """Delete an account. Its posts remain, with no author."""
        self.user(login).deleted = True

    def find_user(self, login: str) -> User | None:
        user = self.users.get(login.casefold())
        return None if user is None or user.deleted else user
