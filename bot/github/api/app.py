"""The GitHub App's identity, and tokens for the repositories where it is installed."""

import re
import time
from collections import defaultdict
from functools import partial
from typing import Any
from urllib.parse import quote, urlsplit

from bot.git import Remote
from bot.github.api.deliveries import Deliveries
from bot.github.api.repository import Repo
from bot.github.client import GitHubClient, RateLimiter, Token, TokenCache
from bot.github.models import Grant, Hook, Installation, Registration, Repository, User
from bot.github.transport import GitHubError, GitHubTransport, NoAccess
from bot.settings import Settings
from sandbox.retry import NO_RETRY

READ_ONLY: dict[str, Any] = {"permissions": {"contents": "read", "issues": "read"}}
NON_OWNER_CACHE_SECONDS = 300
"""How long to cache the finding that an account is not the App's owner."""


class App:
    def __init__(self, settings: Settings, *, retry: bool = True) -> None:
        """Create the App's client. Without `retry` nothing is retried: a person is waiting."""
        self._transport = GitHubTransport(
            settings.github_api_url, settings.github_api_version, self._signer(settings)
        )
        self._retry = settings.retry if retry else NO_RETRY
        self._client = GitHubClient(self._transport, retry=self._retry)
        self._tokens: dict[tuple[int, int | None], TokenCache] = {}
        self.rate_limiters: dict[int, RateLimiter] = defaultdict(
            lambda: RateLimiter(settings.write_interval)
        )
        self._allowed = settings.allowed_accounts.replace(",", " ").split()
        self.deliveries = Deliveries(self._client)
        self._me: User | None = None
        self._owner = ""
        self._non_owners: dict[str, float] = {}

    def _signer(self, settings: Settings) -> tuple[str, str] | None:
        """Return the id and the private key that sign requests for tokens."""
        return str(settings.app_id), settings.private_key()

    async def registration(self) -> Registration:
        return await self._client.get(Registration, "/app")

    async def hook(self) -> Hook:
        return await self._client.get(Hook, "/app/hook/config")

    async def owner(self) -> str:
        """Fetch the login of the App's owner, or its slug if the owner is an enterprise."""
        owner = (await self.registration()).owner
        self._owner = str(owner.get("login") or owner.get("slug", ""))
        return self._owner

    async def serves(self, account: str) -> bool:
        """Check whether the account may use the App, at the operator's expense."""
        name = account.casefold()
        if self._allowed:
            return bool({each.lstrip("@").casefold() for each in self._allowed} & {"*", name})
        if name and name == self._owner.casefold():
            return True
        if not name or time.monotonic() < self._non_owners.get(name, 0):
            return False
        if name == (await self.owner()).casefold():  # asked again, as it may have been renamed
            return True
        self._non_owners[name] = time.monotonic() + NON_OWNER_CACHE_SECONDS
        return False

    async def installations(self) -> list[Installation]:
        """List the installations, and drop the cached bot user if the App was renamed."""
        found = await self._client.get_all(Installation, "/app/installations")
        if self._me and any(self._me.login != f"{i.app_slug}[bot]" for i in found if i.app_slug):
            self._me = None
        return found

    async def grants(self) -> list[Grant]:
        return await self._client.get_all(Grant, "/app/installations")

    async def repositories(self, installation: int, most: int | None = None) -> list[Repository]:
        client, _ = self._client_for(installation, None)
        found = []
        async for each in client.each(
            Repository, "/installation/repositories", under="repositories"
        ):
            found.append(each)
            if len(found) == most:
                break
        return found

    async def repo(self, installation: int, repository: Repository, *, write: bool = True) -> Repo:
        """Return a client for a repository. An installation's read-only ones share a token."""
        client, tokens = self._client_for(installation, repository if write else None)
        if self._me is None:
            self._me = await client.get(User, f"/users/{quote(await self._login(client))}")
        return Repo(client, tokens, repository, self._me)

    async def _login(self, client: GitHubClient) -> str:
        """Fetch the login under which this client's writes appear."""
        return f"{(await self.registration()).slug}[bot]"

    async def require_access(self, installation: int, repository: Repository) -> None:
        """Raise NoAccess unless the App can get a token for the repository."""
        await self._mint(installation, repository)

    def _client_for(
        self, installation: int, only: Repository | None
    ) -> tuple[GitHubClient, TokenCache]:
        key = (installation, only.id if only else None)
        tokens = self._tokens.setdefault(key, TokenCache(partial(self._mint, installation, only)))
        rate_limiter = self.rate_limiters[installation]
        return GitHubClient(self._transport, tokens, rate_limiter, retry=self._retry), tokens

    async def _mint(self, installation: int, only: Repository | None) -> Token:
        """Create a token for one repository, or a read-only one for the whole installation."""
        if only is None:
            return await self._create_token(installation, READ_ONLY)
        scope = {"repository_ids": [only.id]}
        try:
            return await self._create_token(installation, scope)
        except NoAccess:
            now = await self._installation_of(only)
            if now is None or now == installation:
                raise
            return await self._create_token(now, scope)

    async def _create_token(self, installation: int, scope: dict[str, Any]) -> Token:
        """Create an installation token.

        Raises NoAccess if the installation is gone or suspended, or does not cover `scope`.
        """
        path = f"/app/installations/{installation}/access_tokens"
        try:
            response = await self._client.request("POST", path, json=scope)
        except GitHubError as error:
            if error.status not in (404, 422):
                raise
            raise NoAccess(f"The App is no longer installed there. {error}", error.status) from None
        return Token.model_validate(response.json())

    async def _installation_of(self, repository: Repository) -> int | None:
        """Look up the repository's installation, which a transfer or a reinstall changes."""
        try:
            path = f"/repos/{repository.full_name}/installation"
            found = await self._client.get(Installation, path)
        except GitHubError as error:
            if error.is_transient:
                raise
            return None
        return found.id if await self.serves(found.login) else None

    async def remote_for_url(self, installation: int, asker: Repo, url: str) -> Remote | None:
        """Return a Remote for a repository that `asker` refers to, if it is on this GitHub.

        Only a private repository may read another private one, or a public pull request could leak
        it.
        """
        home = await asker.details()
        found = locate(url, home.clone_url)
        if not found:
            return None
        owner, name = found
        address = f"{home.clone_url.rsplit('/', 2)[0]}/{owner}/{name}.git"
        if f"{owner}/{name}".lower() == home.full_name.lower():
            return await asker.remote()
        if not home.private or owner.lower() != asker.owner.lower():
            return Remote(address, retry=self._retry)
        scope = {"repositories": [name], "permissions": {"contents": "read"}}
        try:
            minted = await self._create_token(installation, scope)
        except GitHubError as error:
            if error.status != 422:
                raise
            return Remote(address, retry=self._retry)
        return Remote(address, minted.token, self._retry, minted.minted_at)


def locate(url: str, beside: str) -> tuple[str, str] | None:
    """Parse the owner and name from any form of clone URL on the same host as `beside`."""
    host = urlsplit(beside)
    hosts = f"{re.escape(host.netloc)}|{re.escape(host.hostname or '')}"
    name = r"([\w][\w-]*)/(?!\.+(?:\.git)?/?$)([\w.-]+?)(?:\.git)?/?"
    found = re.fullmatch(rf"(?:\w+://)?(?:git@)?(?:{hosts})[:/]{name}", url, re.IGNORECASE)
    return (found[1], found[2]) if found else None
