"""One REST call as a handler sees it: its input, permissions and pagination."""

import math
from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Any, TypeVar
from urllib.parse import quote, urlencode

from standins.github.api import auth
from standins.github.api.routing import Route
from standins.github.refusal import Json, Refusal, found, invalid
from standins.github.site import GitHub, Request
from standins.github.state.app import Token
from standins.github.state.issue import Issue
from standins.github.state.pull import Pull
from standins.github.state.repo import Repo

T = TypeVar("T")
ISSUE_OR_PULL = "issues|pull_requests"


class Fields:
    """A JSON object from the caller, with typed accessors that raise 422 for invalid values."""

    def __init__(self, values: object) -> None:
        self.values: Json = _typed("data", values, dict)

    def __contains__(self, name: str) -> bool:
        return name in self.values

    def need(self, name: str, kind: type[T]) -> T:
        if name not in self.values:
            raise malformed(f'"{name}" wasn\'t supplied.')
        return _typed(name, self.values[name], kind)

    def get(self, name: str, kind: type[T]) -> T | None:
        return None if self.values.get(name) is None else self.need(name, kind)

    def each(self, name: str, kind: type[T]) -> list[T]:
        return [_typed(name, item, kind) for item in self.get(name, list) or ()]

    def choice(self, name: str, choices: Iterable[str]) -> str | None:
        value = self.get(name, str)
        if value is not None and value not in choices:
            raise malformed(f"{value} is not a member of {list(choices)}.")
        return value


class Call:
    def __init__(
        self, github: GitHub, request: Request, route: Route, token: Token | None, repo: Repo | None
    ) -> None:
        self.github = github
        self.request = request
        self.route = route
        self.token = token
        self.query = request.query
        self.by = github.bot
        self.status = route.status
        self.headers: dict[str, str] = {}
        self._repo = repo

    @property
    def repo(self) -> Repo:
        return found(self._repo)

    @property
    def body(self) -> Fields:
        return Fields({} if self.request.json is None else self.request.json)

    def accepts(self, *formats: str) -> bool:
        accept = self.request.headers.get("accept", "")
        return any(f".{name}" in accept for name in formats)

    def require(self, *any_of: str) -> None:
        level = "read" if self.request.method == "GET" else "write"
        auth.require(self.token, self.repo, level, *any_of)

    def issue(self, number: int) -> Issue:
        """Return the issue or pull request with this number. Each kind has its own permission."""
        issue = found(self.repo.numbered.get(number))
        self.require("pull_requests" if isinstance(issue, Pull) else "issues")
        if issue.deleted:
            raise Refusal(410, "This issue was deleted")
        if moved := issue.moved_to:
            rest = self.request.path.partition(f"/issues/{number}")[2]
            target = f"{self.github.api_url}/repos/{moved.repo.full_name}/issues/{moved.number}"
            raise Refusal(301, "Moved Permanently", headers={"location": target + rest})
        return issue

    def pull(self, number: int) -> Pull:
        pull = self.repo.numbered.get(number)
        return found(pull if isinstance(pull, Pull) else None)

    def since(self) -> datetime:
        try:
            since = datetime.fromisoformat(self.query.get("since", "1970-01-01"))
        except ValueError:
            raise invalid("Issue", "invalid", field="since") from None
        return since if since.tzinfo else since.replace(tzinfo=UTC)

    def number(self, name: str, default: int) -> int:
        value = self.query.get(name, "")
        return (int(value) if value.isdecimal() else 0) or default

    def page_size(self) -> int:
        return min(self.number("per_page", 30), 100)

    def page(self, items: Iterable[T]) -> list[T]:
        everything, size, page = list(items), self.page_size(), self.number("page", 1)
        last = math.ceil(len(everything) / size)
        if page > 1:
            self.link("prev", page=page - 1)
        if page < last:
            self.link("next", page=page + 1)
            self.link("last", page=last)
        if page > 1:
            self.link("first", page=1)
        return everything[(page - 1) * size : page * size]

    def link(self, relation: str, **query: object) -> None:
        path = self.request.path
        if self._repo and path.startswith("/repos/"):  # GitHub's links name a repository by id
            path = "/".join([f"/repositories/{self._repo.id}", *path.split("/")[4:]])
        target = f"{self.github.api_url}{quote(path)}?{urlencode(self.query | query)}"
        link = f'<{target}>; rel="{relation}"'
        self.headers["link"] = ", ".join(filter(None, [self.headers.get("link"), link]))


def malformed(problem: str) -> Refusal:
    return Refusal(422, f"Invalid request.\n\n{problem}")


def _typed(name: str, value: Any, kind: type[T]) -> T:
    if type(value) is not kind:
        raise malformed(f"For 'properties/{name}', {value!r} is not of type {kind.__name__}.")
    return value
