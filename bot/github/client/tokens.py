"""An installation's tokens, which last an hour."""

import asyncio
from collections.abc import Awaitable, Callable
from datetime import UTC, datetime, timedelta
from typing import Any

from pydantic import Field

from bot.domain import Frozen
from bot.git.remote import NEW_TOKEN_SECONDS
from bot.github.client.client import GitHubClient
from bot.github.client.transport import GitHubError, NoAccess

RENEW_BEFORE = timedelta(minutes=10)


class Token(Frozen):
    token: str
    expires_at: datetime
    minted_at: datetime = Field(default_factory=lambda: datetime.now(UTC))


async def mint(app: GitHubClient, installation: int, scope: dict[str, Any]) -> Token:
    """Create an installation token.

    Raises NoAccess if the installation is gone or suspended, or does not cover `scope`.
    """
    try:
        path = f"/app/installations/{installation}/access_tokens"
        return Token.model_validate((await app.request("POST", path, json=scope)).json())
    except GitHubError as error:
        if error.status in (404, 422):
            raise NoAccess(f"The App is no longer installed there. {error}", error.status) from None
        raise


class TokenCache:
    """A cache of one installation token, which is renewed before it expires."""

    def __init__(self, renew: Callable[[], Awaitable[Token]]) -> None:
        self._renew = renew
        self._current: Token | None = None
        self._minting = asyncio.Lock()
        self.reached: set[str] = set()

    @property
    def minted_at(self) -> datetime | None:
        return self._current.minted_at if self._current else None

    @property
    def is_new(self) -> bool:
        age = datetime.now(UTC) - self.minted_at if self.minted_at else timedelta.max
        return age.total_seconds() < NEW_TOKEN_SECONDS

    async def token(self) -> str:
        async with self._minting:
            if not self._current or self._current.expires_at < datetime.now(UTC) + RENEW_BEFORE:
                self._current, self.reached = await self._renew(), set()
            return self._current.token

    def forget(self) -> None:
        self._current = None
