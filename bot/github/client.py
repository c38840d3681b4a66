"""Sending requests to GitHub, with tokens, rate limits and retries."""

import asyncio
import re
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from typing import Any, TypeVar

import httpx
from pydantic import BaseModel, Field

from bot.domain import Frozen
from bot.git.remote import NEW_TOKEN_SECONDS
from bot.github.models import storable
from bot.github.transport import GitHubError, GitHubTransport, best_effort, limit_wait
from bot.lease import require_lease
from bot.settings import site_url
from sandbox.retry import NO_RETRY, RetryPolicy

T = TypeVar("T")
M = TypeVar("M", bound=BaseModel)

SPARE_WRITES_AN_HOUR = 100
"""The hourly budget for optional writes. The rest of GitHub's 500 is for required ones."""
SPARE_WRITES_AT_ONCE = 20
RENEW_BEFORE = timedelta(minutes=10)
BRIEF_SECONDS = 5.0
LONGEST_WAIT = 3700.0
"""The most seconds to wait for a rate limit, which GitHub resets every hour."""
STALE_READ_RETRY = RetryPolicy(minutes=0.25, first_wait=0.5, longest_wait=3)
"""How long a read is repeated while GitHub's API lags behind its webhooks."""
NOT_ACCESSIBLE = "not accessible by integration"
"""GitHub's only words for a missing permission, a token that is too new, or a changed workflow."""
_REPOSITORY = re.compile(r"/repos/[^/]+/[^/]+|/repositories/\d+")

_is_brief = ContextVar("is_brief", default=False)
_in_retry_loop = ContextVar("in_retry_loop", default=False)
"""Whether a retry loop is active, so that nested requests do not start their own."""


class RateLimiter:
    """Keeps one installation's requests within GitHub's limits."""

    def __init__(self, interval: float = 0) -> None:
        """Space writes `interval` seconds apart. At zero, only GitHub's refusals slow them."""
        self.interval = interval
        self._held_until = self._next_write = 0.0
        self._counted_at = time.monotonic()
        self._spare = float(SPARE_WRITES_AT_ONCE)
        self._writers = asyncio.Lock()

    @property
    def is_held(self) -> bool:
        return time.monotonic() < self._held_until

    @property
    def seconds_held(self) -> float:
        return max(self._held_until - time.monotonic(), 0)

    def hold(self, seconds: float) -> None:
        """Pause all requests for `seconds`. Sending more while rate limited risks a ban."""
        self._held_until = max(self._held_until, time.monotonic() + seconds)

    async def wait(self, *, to_write: bool) -> None:
        if not to_write:
            await self._sleep_until(0)
            return
        async with self._writers:
            await self._sleep_until(self._next_write)
            self._next_write = time.monotonic() + self.interval

    def take_spare_write(self) -> bool:
        """Take one optional write from the budget, and return whether there was room."""
        now = time.monotonic()
        earned = (now - self._counted_at) * SPARE_WRITES_AN_HOUR / 3600
        self._spare, self._counted_at = min(self._spare + earned, SPARE_WRITES_AT_ONCE), now
        if self.is_held or self._spare < 1:
            return False
        if self.interval:
            self._spare -= 1
        return True

    async def _sleep_until(self, moment: float) -> None:
        while (left := max(moment, self._held_until) - time.monotonic()) > 0:  # noqa: ASYNC110
            await asyncio.sleep(left)


class Token(Frozen):
    token: str
    expires_at: datetime
    minted_at: datetime = Field(default_factory=lambda: datetime.now(UTC))
    is_renewable: bool = True


class TokenCache:
    """A cache of one installation token, which lasts an hour and is renewed before it expires."""

    def __init__(self, renew: Callable[[], Awaitable[Token]]) -> None:
        self._renew = renew
        self._current: Token | None = None
        self._minting = asyncio.Lock()
        self.reached: set[str] = set()
        """The API paths of the repositories that the current token has accessed."""

    @property
    def minted_at(self) -> datetime | None:
        return self._current.minted_at if self._current else None

    @property
    def is_new(self) -> bool:
        """Whether GitHub may still refuse the current token for being too new."""
        age = datetime.now(UTC) - self.minted_at if self.minted_at else timedelta.max
        return age.total_seconds() < NEW_TOKEN_SECONDS

    @property
    def is_renewable(self) -> bool:
        """Whether a refused token can be replaced by another."""
        return not self._current or self._current.is_renewable

    async def token(self) -> str:
        async with self._minting:
            if not self._current or self._current.expires_at < datetime.now(UTC) + RENEW_BEFORE:
                self._current, self.reached = await self._renew(), set()
            return self._current.token

    def forget(self) -> None:
        """Drop a token that was refused."""
        self._current = None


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
        credentials: TokenCache | None = None,
        rate_limiter: RateLimiter | None = None,
        *,
        retry: RetryPolicy = NO_RETRY,
    ) -> None:
        self.retry = retry
        self._transport = transport
        self.api_url = transport.api_url
        self.site_url = site_url(transport.api_url)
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
            elif error.status == 401 and credentials and credentials.is_renewable:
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


class _Stale(Exception):
    pass


async def read_until(read: Callable[[], Awaitable[T]], is_current: Callable[[T], object]) -> T:
    """Repeat a read until it is current, or return the last result after a timeout.

    The timeout is needed because what the webhook reported may have been undone or deleted.
    """
    reads: list[T] = []

    async def attempt() -> None:
        reads.append(await read())
        if not is_current(reads[-1]):
            raise _Stale

    with suppress(_Stale):
        await STALE_READ_RETRY.call(
            attempt, what="a stale read", is_transient=lambda e: isinstance(e, _Stale)
        )
    return reads[-1]


def is_later(one: datetime | None, other: datetime | None) -> bool:
    """Return whether both times are known, and the first is the later."""
    return bool(one and other and one > other)
