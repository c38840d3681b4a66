"""The LFS batch API client. Download links are followed without the token."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import timedelta

import httpx
from pydantic import BaseModel

from bot.git.lfs.pointers import Pointer
from bot.git.process import GitError
from bot.git.remote import Remote, RemoteDown, access_error_type

SECONDS = 900.0
_IDLE_TIMEOUT_SECONDS = 60.0
_BATCH = 100  # GitHub's limit
_MAX_CONCURRENT = 8
_MEDIA_TYPE = "application/vnd.git-lfs+json"
_FAILURES = (httpx.HTTPError, httpx.InvalidURL, ValueError)
_NETWORK = (httpx.TimeoutException, httpx.NetworkError, httpx.RemoteProtocolError)

Keep = Callable[[Pointer, AsyncIterator[bytes]], Awaitable[None]]


class _Action(BaseModel):
    href: str
    header: dict[str, str] | None = None


class _Object(BaseModel):
    oid: str
    actions: dict[str, _Action] | None = None


class _BatchResponse(BaseModel):
    objects: list[_Object]


async def download(remote: Remote, pointers: Collection[Pointer], keep: Keep) -> None:
    """Download the objects and pass each to `keep`, skipping any that is refused or too slow.

    Raises RemoteDown if an outage outlasts the retries.
    """
    waiting, turns = dict.fromkeys(pointers), asyncio.Semaphore(_MAX_CONCURRENT)
    client = httpx.AsyncClient(timeout=_IDLE_TIMEOUT_SECONDS)

    async def follow(pointer: Pointer, link: _Action) -> None:
        with _only_transient_errors(remote, None):
            request = client.stream("GET", link.href, headers=link.header, follow_redirects=True)
            async with turns, request as response:
                await keep(pointer, response.raise_for_status().aiter_bytes())
        del waiting[pointer]

    async def attempt() -> None:
        """Download the remaining objects, with new links each time since links expire."""
        wanted = list(waiting)
        with suppress(TimeoutError), _only_transient_errors(remote, remote.token_age):
            async with asyncio.timeout(SECONDS):
                for start in range(0, len(wanted), _BATCH):
                    links = await _links(client, remote, wanted[start : start + _BATCH])
                    downloads = (follow(pointer, link) for pointer, link in links.items())
                    for error in await asyncio.gather(*downloads, return_exceptions=True):
                        if error:
                            raise error

    async with client:
        await remote.retrying("fetch LFS files from", attempt)


@contextmanager
def _only_transient_errors(remote: Remote, token_age: timedelta | None) -> Iterator[None]:
    """Raise a failed request's error if it is transient, and suppress it otherwise."""
    try:
        yield
    except _FAILURES as error:
        status = error.response.status_code if isinstance(error, httpx.HTTPStatusError) else 0
        kind = access_error_type(token_age) if status in (401, 403, 404) else GitError
        if isinstance(error, _NETWORK) or status in (408, 429, 500, 502, 503, 504):
            kind = RemoteDown
        if kind.is_transient:
            # Not the error's own text, which has the signed link in it.
            cause = f"HTTP {status}" if status else type(error).__name__
            raise kind(f"Could not fetch LFS files from {remote.url}: {cause}") from None


async def _links(
    client: httpx.AsyncClient, remote: Remote, pointers: Sequence[Pointer]
) -> dict[Pointer, _Action]:
    # The address is never taken from .lfsconfig, and no redirect is followed with the token.
    response = await client.post(
        f"{remote.url.rstrip('/').removesuffix('.git')}.git/info/lfs/objects/batch",
        json={
            "operation": "download",
            "transfers": ["basic"],
            "objects": [{"oid": pointer.oid, "size": pointer.size} for pointer in pointers],
        },
        headers={"Accept": _MEDIA_TYPE, "Content-Type": _MEDIA_TYPE},
        auth=("x-access-token", remote.token) if remote.token else httpx.USE_CLIENT_DEFAULT,
    )
    answer = _BatchResponse.model_validate_json(response.raise_for_status().content)
    links = {each.oid: (each.actions or {}).get("download") for each in answer.objects}
    return {pointer: link for pointer in pointers if (link := links.get(pointer.oid))}
