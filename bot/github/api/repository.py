"""The App's reads and writes on one repository."""

import base64
import re
from collections.abc import Awaitable, Callable, Iterable
from datetime import UTC, datetime
from functools import partial
from typing import Any, TypeVar
from urllib.parse import quote

from bot.config import PATHS
from bot.domain import Role
from bot.git import Identity, Remote
from bot.github.client import GitHubClient, TokenCache
from bot.github.models import GHOST, Comment, Issue, IssueEvent, Label, Repository, User, storable
from bot.github.transport import GitHubError, suppress_status, web_host
from bot.patterns import same_label

MOST_ROLES_ASKED_SINGLY = 20

T = TypeVar("T")


class _Collaborator(User):
    permissions: dict[str, bool] = {}  # noqa: RUF012


class Repo:
    def __init__(
        self, client: GitHubClient, credentials: TokenCache, repository: Repository, me: User
    ) -> None:
        self.id = repository.id
        self.me = me
        self.client = client
        self._credentials = credentials
        self.owner, _, self.name = repository.full_name.partition("/")
        self._roles: dict[str, Role] = {}

    @property
    def path(self) -> str:
        return f"/repos/{self.owner}/{self.name}"

    @property
    def author(self) -> Identity:
        domain = f"users.noreply.{web_host(self.client.api_url)}"
        return Identity(self.me.login, f"{self.me.id}+{self.me.login}@{domain}")

    async def details(self) -> Repository:
        """Fetch the repository's details, following a rename or a transfer."""
        try:
            found = await self.client.get(Repository, self.path)
        except GitHubError as error:
            if error.status != 404:
                raise
            found = None
        if not found or found.id != self.id or f"/repos/{found.full_name}" != self.path:
            self._credentials.forget()  # a token does not move with it to another installation
            # Where GitHub's redirects lead. They end once another repository takes the old name.
            found = await self.client.get(Repository, f"/repositories/{self.id}")
            self.owner, _, self.name = found.full_name.partition("/")
        return found

    async def following_moves(self, request: Callable[[], Awaitable[T]]) -> T:
        """Make a request, retrying once if its error may mean that the repository has moved.

        Raises NoAccess.
        """
        try:
            return await request()
        except GitHubError as error:
            if error.status not in (403, 404) or error.is_transient:
                raise
        await self.reconnect()
        return await request()

    async def reconnect(self) -> None:
        """Renew the token and the repository's name, in case it has moved. Raises NoAccess."""
        self._credentials.forget()
        await self.details()

    async def remote(self) -> Remote:
        """Return the git Remote. Fetching the URL first renews a token that stopped working."""
        url, token = (await self.details()).clone_url, await self._credentials.token()
        return Remote(url, token, self.client.retry, self._credentials.minted_at)

    async def file(self, path: str) -> bytes | None:
        """Return a file's contents on the default branch, or None if there is no such file."""
        with suppress_status(404):
            entry = (await self.client.request("GET", f"{self.path}/contents/{path}")).json()
            if isinstance(entry, dict):
                return base64.b64decode(entry.get("content", ""))
        return None

    async def config_file(self) -> bytes | None:
        """Return reprobot.yml as the default branch has it, or None if there is none."""
        for path in PATHS:
            if (data := await self.file(path)) is not None:
                return data
        return None

    async def role(self, user: User) -> Role:
        """Return the user's role by their permission, which `author_association` does not show."""
        if user.is_bot:
            return "bot"
        if user.login not in self._roles:
            writes = user != GHOST and await self._permission(user) in ("admin", "write")
            self._roles[user.login] = "writer" if writes else "outsider"
        return self._roles[user.login]

    async def prefetch_roles(self, users: Iterable[User]) -> None:
        """Cache the roles of many users by listing the repository's writers once."""
        unknown = {user.login for user in users if not user.is_bot} - self._roles.keys()
        if len(unknown) <= MOST_ROLES_ASKED_SINGLY:
            return
        path = f"{self.path}/collaborators"
        with suppress_status(403, 404):  # each is then asked about singly
            listed = await self.client.get_all(_Collaborator, path, permission="push")
            writers = {each.login for each in listed if each.permissions.get("push")}
            for login in unknown:
                self._roles[login] = "writer" if login in writers else "outsider"

    async def _permission(self, user: User) -> str:
        path = f"{self.path}/collaborators/{quote(user.login)}/permission"
        with suppress_status(404):
            return str((await self.client.request("GET", path)).json()["permission"])
        return "none"

    async def branch_head(self, name: str) -> str | None:
        path = f"{self.path}/git/ref/heads/{quote(name, safe='/').replace('.', '%2E')}"
        with suppress_status(404):
            return str((await self.client.request("GET", path)).json()["object"]["sha"])
        return None

    async def issue(self, number: int) -> Issue:
        return await self.client.get(Issue, f"{self.path}/issues/{number}")

    async def find_issue(self, number: int) -> Issue | None:
        """Return the issue, or None if it has been deleted or transferred."""
        if found := await self._issue_if_here(number):
            return found
        await self.reconnect()  # it may be the repository that has moved
        return await self._issue_if_here(number)

    async def _issue_if_here(self, number: int) -> Issue | None:
        with suppress_status(404, 410):
            response = await self.client.request("GET", f"{self.path}/issues/{number}")
            if not response.history:  # a transferred issue is redirected
                return Issue.model_validate(response.json(object_hook=storable))
        return None

    async def comments(self, number: int, since: datetime | None = None) -> list[Comment]:
        query: dict[str, Any] = {"since": _timestamp(since)} if since else {}
        return await self.client.get_all(Comment, f"{self.path}/issues/{number}/comments", **query)

    async def open_issues(self, changed_since: datetime) -> list[Issue]:
        listed = await self.client.get_all(
            Issue, f"{self.path}/issues", since=_timestamp(changed_since)
        )
        return [issue for issue in listed if issue.pull_request is None]

    async def events(self, number: int) -> list[IssueEvent]:
        return await self.client.get_all(IssueEvent, f"{self.path}/issues/{number}/events")

    async def has_label(self, name: str) -> bool:
        labels = await self.client.get_all(Label, f"{self.path}/labels")
        return any(same_label(label.name, name) for label in labels)

    async def create_label(self, name: str, colour: str, description: str) -> None:
        """Create a label, leaving an existing one unchanged."""
        label = {"name": name, "color": colour, "description": description}
        try:
            await self.client.request("POST", f"{self.path}/labels", json=label)
        except GitHubError as error:
            if error.status != 422 or not await self.has_label(name):
                raise

    async def add_label(self, number: int, name: str) -> None:
        path = f"{self.path}/issues/{number}/labels"
        await self.client.request("POST", path, json={"labels": [name]})

    async def remove_label(self, number: int, name: str) -> None:
        """Remove the label from an issue, if it is there."""
        path = f"{self.path}/issues/{number}/labels/{quote(name, safe='')}"
        with suppress_status(404):
            await self.client.request("DELETE", path)

    async def react(self, number: int) -> None:
        path = f"{self.path}/issues/{number}/reactions"
        await self.client.request("POST", path, json={"content": "eyes"})

    async def comment_once(self, number: int, key: str, text: str) -> Comment:
        """Post a comment, or return our existing comment with this key."""
        path = f"{self.path}/issues/{number}/comments"
        find = partial(self._our_comment, number, key)
        return await self.client.create(Comment, path, {"body": marked(key, text)}, find=find)

    async def delete_comment(self, number: int, key: str) -> None:
        """Delete our comment with this key, if there is one."""
        if comment := await self._our_comment(number, key):
            with suppress_status(404):
                await self.client.request("DELETE", f"{self.path}/issues/comments/{comment.id}")

    async def _our_comment(self, number: int, key: str) -> Comment | None:
        ours = (c for c in await self.comments(number) if c.user.login == self.me.login)
        return next((c for c in ours if marker(key) in c.body), None)

    async def edit_comment(self, comment: Comment, key: str, text: str) -> Comment:
        path = f"{self.path}/issues/comments/{comment.id}"
        response = await self.client.request("PATCH", path, json={"body": marked(key, text)})
        return Comment.model_validate(response.json(object_hook=storable))

    async def react_to_comment(self, comment_id: int) -> None:
        path = f"{self.path}/issues/comments/{comment_id}/reactions"
        await self.client.request("POST", path, json={"content": "eyes"})


def _timestamp(moment: datetime) -> str:
    return f"{moment.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}"


def marker(key: str) -> str:
    return f"<!-- reprobot:{key} -->"


def marker_key(body: str) -> str:
    """Return the key with which a text was marked, or "" if it ends in no marker."""
    return found[1] if (found := re.search(r"<!-- reprobot:([^<>]*) -->\s*\Z", body)) else ""


def marked(key: str, text: str) -> str:
    return f"{text}\n\n{marker(key)}"
