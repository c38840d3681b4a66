"""Being the App: who we are, and tokens for the repositories where we are installed."""

import asyncio
from datetime import UTC, datetime, timedelta
from urllib.parse import quote

from cryptography.hazmat.primitives.serialization import load_pem_private_key

from bot.domain import Frozen
from bot.errors import UsageError
from bot.github.client import Client
from bot.github.models import Repository, User
from bot.github.repository import Repo
from bot.github.transport import Transport
from bot.settings import Settings

RENEW_BEFORE = timedelta(minutes=10)


class _Token(Frozen):
    token: str
    expires_at: datetime


class _Registration(Frozen):
    slug: str


class _Tokens:
    """Each token opens one repository only."""

    def __init__(self, app: Client, installation: int, repository: int) -> None:
        self._app = app
        self._path = f"/app/installations/{installation}/access_tokens"
        self._scope = {"repository_ids": [repository]}
        self._current: _Token | None = None
        self._minting = asyncio.Lock()

    async def token(self) -> str:
        async with self._minting:
            if not self._current or self._current.expires_at < datetime.now(UTC) + RENEW_BEFORE:
                response = await self._app.request("POST", self._path, json=self._scope)
                self._current = _Token.model_validate(response.json())
            return self._current.token

    def forget(self) -> bool:
        self._current = None
        return True


class App:
    def __init__(self, settings: Settings) -> None:
        key = settings.private_key()
        try:
            load_pem_private_key(key.encode(), password=None)
        except (ValueError, TypeError):
            raise UsageError(
                f"REPROBOT_PRIVATE_KEY_FILE is {settings.private_key_file}, which holds no private "
                "key. Give the .pem file from your GitHub App's settings page."
            ) from None
        self._transport = Transport(
            settings.github_api_url, settings.github_api_version, (str(settings.app_id), key)
        )
        self._client = Client(self._transport)
        self._tokens: dict[tuple[int, int], _Tokens] = {}
        self._me: User | None = None

    async def repo(self, installation: int, repository: Repository) -> Repo:
        key = (installation, repository.id)
        tokens = self._tokens.setdefault(key, _Tokens(self._client, *key))
        client = Client(self._transport, tokens)
        if self._me is None:
            slug = (await self._client.get(_Registration, "/app")).slug
            self._me = await client.get(User, f"/users/{quote(f'{slug}[bot]')}")
        return Repo(client, tokens, repository, self._me)
