"""The GitHub API client, which authenticates requests and retries transient errors."""

import re
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import replace
from datetime import datetime
from typing import Any, Protocol, TypeVar

import httpx
from pydantic import BaseModel

from bot.github.client.rate_limit import RateLimiter
from bot.github.client.transport import GitHubError, GitHubTransport, best_effort, limit_wait
from bot.github.models import storable
from bot.lease import require_lease
from sandbox.retry import NO_RETRY, RetryPolicy

T = TypeVar("T")
M = TypeVar("M", bound=BaseModel)

BRIEF_SECONDS = 5.0
LONGEST_WAIT = 3700.0
"""The most seconds to wait for a rate limit, which GitHub resets every hour."""
NOT_ACCESSIBLE = "not accessible by integration"
"""GitHub's only words for a missing permission, a token that is too new, or a changed workflow."""
_REPOSITORY = re.compile(r"/repos/[^/]+/[^/]+|/repositories/\d+")

_is_brief = ContextVar("is_brief", default=False)
_in_retry_loop = ContextVar("is_retried", default=False)
"""Whether a retry loop is active, so that nested requests do not start their own."""


class Credentials(Protocol):
    reached: set[str]
    """The API paths of the repositories that the current token has accessed."""

    @property
    def minted_at(self) -> datetime | None: ...

    @property
    def is_new(self) -> bool:
        """Whether GitHub may still refuse the current token for being too new."""

    async def token(self) -> str: ...

    def forget(self) -> None:
        """Drop a token that was refused."""


@contextmanager
def briefly() -> Iterator[None]:
    """Retry this block's requests for only a few seconds, and fail on a long rate limit."""
    previous = _is_brief.set(True)
    try:
        yield
    finally:
        _is_brief.reset(previous)


@contextmanager
def brief_best_effort(action: str) -> Iterator[None]:
    """Retry this block's requests briefly, then log any GitHub error and continue."""
    with briefly(), best_effort(action):
        yield


class GitHubClient:
    def __init__(
        self,
        transport: GitHubTransport,
        credentials: Credentials | None = None,
        rate_limiter: RateLimiter | None = None,
        *,
        retry: RetryPolicy = NO_RETRY,
    ) -> None:
        self.retry = retry
        self._transport = transport
        self.api_url = transport.api_url
        self._credentials = credentials
        self.rate_limiter = rate_limiter or RateLimiter()

    async def request(self, method: str, path: str, **options: Any) -> httpx.Response:
        """Send a request with retries. Only for reads, and writes that are safe to repeat."""
        return await self.retrying(lambda: self._send(method, path, method != "GET", **options))

    async def get(self, model: type[M], path: str, **params: str | int) -> M:
        response = await self.request("GET", path, params=params)
        return model.model_validate(response.json(object_hook=storable))

    async def get_all(
        self, model: type[M], path: str, *, under: str = "", **params: str | int
    ) -> list[M]:
        return [item async for item in self.each(model, path, under=under, **params)]

    async def each(
        self, model: type[M], path: str, *, under: str = "", **params: str | int
    ) -> AsyncIterator[M]:
        """Yield the items of a paginated list. `under` is its key, if the reply is an object."""
        query: Any = {**params, "per_page": 100}
        while True:
            response = await self.request("GET", path, params=query)
            page = response.json(object_hook=storable)
            for item in page[under] if under else page:
                yield model.model_validate(item)
            if "next" not in response.links:
                return
            # Only the query is taken from the link, so the token never goes to another address.
            query = dict(httpx.URL(response.links["next"]["url"]).params)

    async def graphql(self, query: str, **variables: Any) -> Any:
        url, body = self._transport.graphql_url, {"query": query, "variables": variables}

        async def attempt() -> Any:
            response = await self._send("POST", url, query.startswith("mutation"), json=body)
            if errors := response.json().get("errors"):
                raise self._graphql_error(response, errors[0])
            return response.json(object_hook=storable)["data"]

        return await self.retrying(attempt)

    async def create(
        self, model: type[M], path: str, json: Any, *, find: Callable[[], Awaitable[M | None]]
    ) -> M:
        """Create a resource unless `find` returns it. A failed write may still take effect."""

        async def attempt() -> M:
            if found := await find():
                return found
            return model.model_validate((await self._send("POST", path, True, json=json)).json())

        return await self.retrying(attempt)

    async def retrying(self, attempt: Callable[[], Awaitable[T]]) -> T:
        """Retry `attempt` as a whole. Each request within it is sent only once."""
        if _in_retry_loop.get():
            return await attempt()
        retry, longest_wait = self.retry, LONGEST_WAIT
        if _is_brief.get():
            minutes = min(retry.minutes, BRIEF_SECONDS / 60)
            retry, longest_wait = replace(retry, minutes=minutes, longest_wait=2), BRIEF_SECONDS

        def is_worth_retrying(error: Exception) -> bool:
            is_transient = isinstance(error, GitHubError) and error.is_transient
            return is_transient and (_asked_wait(error) or 0) <= longest_wait

        previous = _in_retry_loop.set(True)
        try:
            return await retry.call(
                attempt,
                what="a GitHub request",
                is_transient=is_worth_retrying,
                asked_wait=_asked_wait,
            )
        finally:
            _in_retry_loop.reset(previous)

    def _graphql_error(self, response: httpx.Response, first: dict[str, Any]) -> GitHubError:
        said, kind = str(first.get("message")), str(first.get("type"))
        # GraphQL has an hourly limit of its own, so hitting it pauses no other requests.
        wait = limit_wait(response, said) if kind.startswith("RATE_LIMIT") else None
        error = GitHubError(f"GitHub refused a GraphQL request: {said}", 200, wait)
        may_be_lag = NOT_ACCESSIBLE in said or "resolve to a Repository" in said
        if may_be_lag and self._credentials and self._credentials.is_new:
            error.is_transient = True
        error.is_transient |= said.startswith("Something went wrong")  # GraphQL's 5xx or timeout
        return error

    async def _send(
        self, method: str, path: str, writes: bool, *, again: bool = False, **options: Any
    ) -> httpx.Response:
        """Send a request once. An error that may be due to a new token is marked transient."""
        if _is_brief.get() and (held := self.rate_limiter.seconds_held) > BRIEF_SECONDS:
            raise GitHubError(f"{method} {path} is rate limited.", 429, held)
        await self.rate_limiter.wait(to_write=writes)
        credentials = self._credentials
        token = await credentials.token() if credentials else None
        repository = found[0] if (found := _REPOSITORY.match(path)) else ""
        is_new = bool(credentials and credentials.is_new)
        reached = credentials.reached if credentials else set()
        may_be_hidden = is_new and repository and repository not in reached and not again
        await require_lease()
        try:
            response = await self._transport.send(method, path, token, **options)
        except GitHubError as error:
            if error.wait is not None:
                self.rate_limiter.hold(min(error.wait, LONGEST_WAIT))
            elif error.status == 401 and credentials:
                error.is_transient = True
                if not credentials.is_new:  # a replacement for a new token would lag too
                    credentials.forget()
            elif error.status == 403 and is_new:
                error.is_transient = NOT_ACCESSIBLE in str(error)
            elif error.status == 404 and may_be_hidden and path == repository:
                error.is_transient = True
            elif error.status == 404 and may_be_hidden:
                # The 404 is often real, so check the token's access instead of waiting.
                await self._send("GET", repository, False)
                return await self._send(method, path, writes, again=True, **options)
            raise
        reached.add(repository)
        return response


def _asked_wait(error: Exception) -> float | None:
    return error.wait if isinstance(error, GitHubError) else None
