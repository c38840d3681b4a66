"""Access to GitHub with one given token, such as a job's, in place of the App's key."""

from datetime import UTC, datetime
from typing import Any

from bot.github.api.app import App
from bot.github.api.repository import Repo
from bot.github.client import GitHubClient, Token
from bot.github.models import Repository
from bot.settings import Settings

NO_INSTALLATION = 0


class FixedToken(App):
    """An App whose every token is the given one. It has no registration or deliveries to read."""

    def __init__(self, settings: Settings, token: str) -> None:
        super().__init__(settings)
        self._token = Token(
            token=token,
            expires_at=datetime.max.replace(tzinfo=UTC),
            minted_at=datetime.min.replace(tzinfo=UTC),
            is_renewable=False,
        )

    async def repo_named(self, full_name: str) -> Repo:
        client, _ = self._client_for(NO_INSTALLATION, None)
        return await self.repo(NO_INSTALLATION, await client.get(Repository, f"/repos/{full_name}"))

    def _signer(self, settings: Settings) -> None:
        return None

    async def _login(self, client: GitHubClient) -> str:
        # REST's /user refuses a job's token.
        return str((await client.graphql("query { viewer { login } }"))["viewer"]["login"])

    async def _create_token(self, installation: int, scope: dict[str, Any]) -> Token:
        return self._token
