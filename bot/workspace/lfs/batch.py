"""LFS's batch API: ask the repository's host for links, and follow them without the token."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Collection, Sequence
from contextlib import suppress

import httpx
from pydantic import BaseModel

from bot.workspace.lfs.pointers import Pointer
from bot.workspace.remote import Remote

SECONDS = 900.0
_SILENCE_SECONDS = 60.0
_BATCH = 100  # GitHub's limit
_AT_ONCE = 8
_MEDIA_TYPE = "application/vnd.git-lfs+json"
_FAILURES = (httpx.HTTPError, httpx.InvalidURL, ValueError)

Keep = Callable[[Pointer, AsyncIterator[bytes]], Awaitable[None]]


class _Action(BaseModel):
    href: str
    header: dict[str, str] | None = None


class _Object(BaseModel):
    oid: str
    actions: dict[str, _Action] | None = None


class _Answer(BaseModel):
    objects: list[_Object]


async def download(remote: Remote, pointers: Collection[Pointer], keep: Keep) -> None:
    """Hand `keep` each one that the server gives in time. The others are passed over."""
    wanted, turns = list(pointers), asyncio.Semaphore(_AT_ONCE)
    client = httpx.AsyncClient(timeout=_SILENCE_SECONDS)

    async def follow(pointer: Pointer, link: _Action) -> None:
        with suppress(*_FAILURES):
            request = client.stream("GET", link.href, headers=link.header, follow_redirects=True)
            async with turns, request as response:
                await keep(pointer, response.raise_for_status().aiter_bytes())

    with suppress(TimeoutError, *_FAILURES):
        async with asyncio.timeout(SECONDS), client:
            for start in range(0, len(wanted), _BATCH):
                links = await _links(client, remote, wanted[start : start + _BATCH])
                await asyncio.gather(*(follow(pointer, link) for pointer, link in links.items()))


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
    answer = _Answer.model_validate_json(response.raise_for_status().content)
    links = {each.oid: (each.actions or {}).get("download") for each in answer.objects}
    return {pointer: link for pointer in pointers if (link := links.get(pointer.oid))}
