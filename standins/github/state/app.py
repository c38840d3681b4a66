"""The App's key, its installations and their tokens."""

from __future__ import annotations

import secrets
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from functools import cache

from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from standins.github.refusal import Refusal
from standins.github.state.issue import IssueTracker
from standins.github.state.world import World, this_second

TOKEN_LENGTH = 520
LEVELS = {"read": 1, "write": 2}
EVENT_NEEDS = {
    "check_run": "checks",
    "check_suite": "checks",
    "issue_comment": "issues",
    "issues": "issues",
    "pull_request": "pull_requests",
    "pull_request_review": "pull_requests",
    "pull_request_review_comment": "pull_requests",
    "pull_request_review_thread": "pull_requests",
    "push": "contents",
    "repository": "metadata",
    "status": "statuses",
    "workflow_run": "actions",
}


@dataclass(frozen=True)
class KeyPair:
    private_pem: str
    public: rsa.RSAPublicKey


@cache
def key_pair(generation: int = 0) -> KeyPair:
    """Return an RSA key pair, cached since generating one takes longer than most tests."""
    key = rsa.generate_private_key(public_exponent=65537, key_size=2048)
    pem = key.private_bytes(
        serialization.Encoding.PEM,
        serialization.PrivateFormat.TraditionalOpenSSL,
        serialization.NoEncryption(),
    )
    return KeyPair(pem.decode(), key.public_key())


def allows(permissions: Mapping[str, str], name: str, level: str) -> bool:
    return LEVELS.get(permissions.get(name, ""), 0) >= LEVELS.get(level, len(LEVELS) + 1)


def check_subscriptions(permissions: Mapping[str, str], events: Sequence[str]) -> None:
    for event in events:
        if event not in EVENT_NEEDS:
            raise ValueError(f"Cannot subscribe to {event!r}. Choose from {sorted(EVENT_NEEDS)}.")
        if EVENT_NEEDS[event] not in permissions:
            raise ValueError(f"The {event!r} event needs the {EVENT_NEEDS[event]!r} permission.")


@dataclass(frozen=True)
class Event:
    """An event that may be sent as a webhook. `parts` holds state objects, not yet JSON."""

    name: str
    action: str | None
    sender: str
    installation: Installation
    repo: IssueTracker | None
    parts: dict[str, object]


@dataclass(eq=False)
class Token:
    value: str = field(repr=False)
    installation: Installation
    permissions: dict[str, str]
    repos: list[IssueTracker] | None  # None for all of the installation's repositories
    expires_at: datetime
    revoked: bool = False

    @property
    def valid(self) -> bool:
        return not (self.revoked or self.installation.removed) and (
            datetime.now(UTC) < self.expires_at
        )

    def can_access(self, repo: IssueTracker) -> bool:
        return repo in self.installation.repos and (self.repos is None or repo in self.repos)


@dataclass(eq=False)
class Installation:
    world: AppHost = field(repr=False)
    account: str
    permissions: dict[str, str]  # the permissions that the account has accepted
    repos: list[IssueTracker] = field(default_factory=list, repr=False)
    suspended_by: str | None = None
    suspended_at: datetime | None = None
    rate_limit: int = 5000  # requests an hour
    rate_used: int = 0
    rate_reset: float = 0

    def __post_init__(self) -> None:
        self.id = self.world.next_id()
        self.created_at = self.world.now

    @property
    def removed(self) -> bool:
        return self not in self.world.installations

    def receives(self, event: str) -> bool:
        """Check whether this installation receives webhooks for the event."""
        if event.startswith("installation"):
            return True
        automatic = event.startswith("check_") and allows(self.permissions, "checks", "write")
        subscribed = event in self.world.events and EVENT_NEEDS[event] in self.permissions
        return (automatic or subscribed) and not self.suspended_at

    def mint(
        self, repos: list[IssueTracker] | None, permissions: Mapping[str, str] | None
    ) -> Token:
        self.check_active()
        wanted = permissions or self.permissions
        if not all(allows(self.permissions, name, level) for name, level in wanted.items()):
            raise Refusal(422, "The permissions requested are not granted to this installation.")
        start = f"ghs_{self.world.app_id}_eyJ{secrets.token_urlsafe(24)}.eyJ-_"
        end = f".{secrets.token_urlsafe(64)}"
        middle = secrets.token_urlsafe(TOKEN_LENGTH)[: TOKEN_LENGTH - len(start + end)]
        expires_at = (datetime.now(UTC) + self.world.token_lifetime).replace(microsecond=0)
        token = Token(start + middle + end, self, {"metadata": "read", **wanted}, repos, expires_at)
        self.world.tokens.append(token)
        return token

    def check_active(self) -> None:
        if self.suspended_at:
            raise Refusal(403, "This installation has been suspended")

    def suspend(self, by: str) -> None:
        with self.world.acting(by) as now:
            self.suspended_by, self.suspended_at = by, now
            self._emit("installation", "suspend", by)

    def unsuspend(self, by: str) -> None:
        with self.world.acting(by):
            self.suspended_by = self.suspended_at = None
            self._emit("installation", "unsuspend", by)

    def remove(self, by: str) -> None:
        with self.world.acting(by):
            self.world.installations.remove(self)
            self._emit("installation", "deleted", by, repositories=self.repos)

    def add_repo(self, repo: IssueTracker, by: str) -> None:
        with self.world.acting(by):
            self.repos.append(repo)
            if self.repos == [repo]:
                self._emit("installation", "created", by, repositories=self.repos)
            else:
                self._emit_selection("added", by, [repo], [])

    def remove_repo(self, repo: IssueTracker, by: str) -> None:
        with self.world.acting(by):
            self.repos.remove(repo)
            self._emit_selection("removed", by, [], [repo])

    def _emit_selection(
        self, action: str, by: str, added: list[IssueTracker], gone: list[IssueTracker]
    ) -> None:
        self._emit(
            "installation_repositories",
            action,
            by,
            repositories_added=added,
            repositories_removed=gone,
            repository_selection="selected",
            requester=None,
        )

    def _emit(self, name: str, action: str, by: str, **parts: object) -> None:
        self.world.announce(Event(name, action, by, self, None, {"installation": self, **parts}))


@dataclass(eq=False, repr=False)
class AppHost(World, ABC):
    """The world, with the App's key, installations and tokens."""

    installations: list[Installation] = field(default_factory=list)
    tokens: list[Token] = field(default_factory=list)

    @property
    def keys(self) -> KeyPair:
        return key_pair(self.generation)

    @property
    def private_key(self) -> str:
        return self.keys.private_pem

    @abstractmethod
    def announce(self, event: Event) -> None:
        """Send the event's webhook, if the App subscribes to it."""

    def expire_tokens(self) -> None:
        with self.lock:
            for token in self.tokens:
                token.expires_at = this_second() - timedelta(seconds=1)
