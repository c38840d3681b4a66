"""Sending one request to GitHub, without githubkit's retries or cache, raising our own errors."""

import time
from collections.abc import AsyncIterator, Callable, Iterator, Mapping
from contextlib import asynccontextmanager, contextmanager
from functools import cache
from ssl import SSLContext
from typing import Any
from urllib.parse import urlsplit

import httpx
import structlog
from githubkit import AppAuthStrategy, GitHub
from githubkit.cache import MemCacheStrategy
from githubkit.exception import GitHubException, RequestFailed

from bot.errors import ReprobotError
from bot.lease import LeaseExpired, LeaseLost, require_lease

TIMEOUT_SECONDS = 30
SECONDARY_LIMIT_SECONDS = 60
MOST_REDIRECTS = 3
_LET_ACTIONS_OPEN_PULLS = (
    'Tick "Allow GitHub Actions to create and approve pull requests" in Settings, Actions, General.'
)


class GitHubError(ReprobotError):
    code = "github_error"

    def __init__(self, message: str, status: int = 0, wait: float | None = None) -> None:
        super().__init__(message)
        self.status = status
        """The HTTP status, or zero if there was no response."""
        self.wait = wait
        """The seconds to wait before retrying, if a rate limit refused the request."""
        self.is_transient = self.uncertain or status == 408 or wait is not None

    @property
    def uncertain(self) -> bool:
        """Whether the request may have taken effect despite the error."""
        return self.status == 0 or self.status >= 500


class NoAccess(GitHubError):
    """The App is suspended or no longer installed, and waiting would not fix that."""


class Locked(GitHubError):
    """The conversation is locked, so the App cannot comment there."""


@contextmanager
def best_effort(action: str) -> Iterator[None]:
    """Log a GitHub error from this block and continue. Requests are retried as usual."""
    try:
        yield
    except GitHubError as error:
        structlog.get_logger().warning(f"could not {action}", error=str(error))


@contextmanager
def unless_refused(action: str) -> Iterator[None]:
    """Log and ignore a permanent GitHub error. Raise a transient one, so the work is retried."""
    try:
        yield
    except GitHubError as error:
        if error.is_transient:
            raise
        structlog.get_logger().warning(f"could not {action}", error=str(error))


@contextmanager
def suppress_status(*statuses: int) -> Iterator[None]:
    """Leave this block silently on a permanent GitHub error with one of these statuses."""
    try:
        yield
    except GitHubError as error:
        if error.is_transient or error.status not in statuses:
            raise


@cache
def _certificates() -> SSLContext:
    """Return the TLS context that all clients share, since loading certificates is slow."""
    return httpx.create_ssl_context()


async def _require_lease_to_send(request: httpx.Request) -> None:
    """Check the lease again once connected, just before each part of the request is written.

    A process that froze while connecting would otherwise send a stale edit when it wakes.
    """

    async def on_step(step: str, _: object) -> None:
        if step.endswith(("send_request_headers.started", "send_request_body.started")):
            await require_lease()

    request.extensions["trace"] = on_step


def web_host(api_url: str) -> str:
    """Return the host name of the site that an API belongs to."""
    url = urlsplit(api_url)
    host = url.hostname or ""
    if url.path.rstrip("/").endswith("/api/v3"):  # an Enterprise Server
        return host
    return host.removeprefix("api.") if host.endswith(".ghe.com") else "github.com"


class GitHubTransport:
    def __init__(self, api_url: str, version: str, app: tuple[str, str] | None = None) -> None:
        """Set up the clients. `app`, an id and a private key, signs requests with no token."""
        self.api_url = api_url
        self.graphql_url = f"{api_url.removesuffix('/v3')}/graphql"
        self._version = version
        options: dict[str, Any] = {
            "base_url": api_url,
            "timeout": TIMEOUT_SECONDS,
            "auto_retry": False,  # it would post a comment twice
            "http_cache": False,
            "cache_strategy": MemCacheStrategy(),
            "ssl_verify": _certificates(),
            "async_event_hooks": {"request": [_require_lease_to_send]},
        }
        self._plain: GitHub[Any] = GitHub(**options)
        self._no_redirects: GitHub[Any] = GitHub(**options, follow_redirects=False)
        self._signed = GitHub(AppAuthStrategy(*app), **options) if app else self._plain

    async def send(
        self,
        method: str,
        path: str,
        token: str | None = None,
        *,
        params: Mapping[str, str | int] | None = None,
        json: Any = None,
        accept: str = "application/vnd.github+json",
        follow: bool = True,
    ) -> httpx.Response:
        headers = {"X-GitHub-Api-Version": self._version, "Accept": accept}
        if token:
            headers["Authorization"] = f"Bearer {token}"
        github = self._signed if not token else self._plain if follow else self._no_redirects
        try:
            reply = await github.arequest(method, path, params=params, json=json, headers=headers)
        except RequestFailed as failure:
            raise _error_from_response(method, path, failure.response.raw_response) from None
        except GitHubException as failure:
            cause = getattr(failure, "exc", failure)
            if isinstance(cause, LeaseLost | LeaseExpired):
                raise cause from None
            raise GitHubError(f"GitHub did not answer {method} {path}: {cause!r}") from None
        response = reply.raw_response
        if response.request.method != method:  # after a 301, httpx has sent a GET in its place
            raise GitHubError(f"GitHub answered {method} {path} with 301: Moved Permanently", 301)
        return response


def _error_from_response(method: str, path: str, response: httpx.Response) -> GitHubError:
    try:
        body = response.json()
        errors = body.get("errors") or []
        listed = errors if isinstance(errors, list) else [errors]
        details = [e.get("message", e) if isinstance(e, dict) else e for e in listed]
        said = "; ".join(map(str, [body.get("message", ""), *details]))
    except (ValueError, AttributeError, TypeError):
        said = response.reason_phrase
    message = f"GitHub answered {method} {path} with {response.status_code}: {said}"
    if response.status_code not in (403, 429):
        return GitHubError(message, response.status_code)
    if "installation" in said.lower() and "suspended" in said.lower():
        return NoAccess(message, response.status_code)
    if "actions is not permitted to create" in said.lower():
        return GitHubError(f"{message} {_LET_ACTIONS_OPEN_PULLS}", response.status_code)
    if "is locked" in said.lower():
        return Locked(message, response.status_code)
    return GitHubError(message, response.status_code, limit_wait(response, said))


def limit_wait(response: httpx.Response, said: str) -> float | None:
    """Return the seconds to wait if a rate limit caused this error response, or else None."""
    headers = response.headers
    if headers.get("retry-after", "").isdigit():
        return float(headers["retry-after"])
    if headers.get("x-ratelimit-remaining") == "0":
        return max(float(headers.get("x-ratelimit-reset", 0)) - time.time(), 0) + 1
    if response.status_code == 429 or "rate limit" in said.lower():
        return SECONDARY_LIMIT_SECONDS
    return None


@asynccontextmanager
async def download(
    url: str, may_follow: Callable[[str], bool] = lambda _: False
) -> AsyncIterator[AsyncIterator[bytes]]:
    """Stream one of GitHub's signed links. The request carries no credentials.

    Raises httpx.HTTPError, also for a redirect that `may_follow` refuses.
    """
    async with httpx.AsyncClient(verify=_certificates(), timeout=TIMEOUT_SECONDS) as client:
        for redirects_left in range(MOST_REDIRECTS, -1, -1):
            async with client.stream("GET", url) as response:
                onward = response.next_request
                if not (redirects_left and onward and may_follow(url := str(onward.url))):
                    response.raise_for_status()
                    yield response.aiter_bytes()
                    return
