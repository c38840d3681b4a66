"""Git LFS without the git-lfs program: finding a tree's pointers and fetching their contents."""

import asyncio
import hashlib
import os
import posixpath
import re
from collections.abc import AsyncIterator, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx
from pydantic import BaseModel

from bot.git.entries import Entry, records
from bot.git.mirror import Mirror
from bot.git.process import GitError, writing_in
from bot.git.remote import Remote, RemoteDown, access_error_type
from bot.git.sources import Access, ExternalSource

_POINTER_BYTES = 1_024
_POINTER = re.compile(
    rb"version https://git-lfs\.github\.com/spec/v1\r?\n"
    rb"oid sha256:([0-9a-f]{64})\r?\nsize (\d{1,18})\s*"
)
_CHUNK = 1 << 20
SECONDS = 900.0
_IDLE_TIMEOUT_SECONDS = 60.0
_BATCH = 100  # GitHub's limit
_MAX_CONCURRENT = 8
_MEDIA_TYPE = "application/vnd.git-lfs+json"
_FAILURES = (httpx.HTTPError, httpx.InvalidURL, ValueError)
_NETWORK = (httpx.TimeoutException, httpx.NetworkError, httpx.RemoteProtocolError)


@dataclass(frozen=True)
class Pointer:
    oid: str
    size: int


async def find_pointers(mirror: Mirror, rev: str, files: Mapping[str, Entry]) -> dict[str, Pointer]:
    """Return the LFS pointers by path. Only files that .gitattributes marks as LFS count."""
    rules = [e.sha for path, e in files.items() if posixpath.basename(path) == ".gitattributes"]
    if not any(b"filter=lfs" in text for text in (await mirror.blobs(rules)).values()):
        return {}
    paths = await _lfs_paths(mirror, rev, [path for path, entry in files.items() if entry.is_file])
    sizes = await mirror.sizes(files[path].sha for path in paths)
    blobs = await mirror.blobs(sha for sha, size in sizes.items() if size < _POINTER_BYTES)
    return {
        path: Pointer(match[1].decode(), int(match[2]))
        for path in paths
        if (match := _POINTER.fullmatch(blobs.get(files[path].sha, b"")))
    }


async def _lfs_paths(mirror: Mirror, rev: str, paths: list[str]) -> list[str]:
    listing = os.fsencode("".join(f"{path}\0" for path in paths))
    with mirror.scratch() as folder:
        env = {"GIT_INDEX_FILE": f"{folder}/index"}
        await mirror.git.attempt("read-tree", rev, env=env)
        options = ("--cached", "-z", "--stdin", "filter")
        rows = records((await mirror.git("check-attr", *options, stdin=listing, env=env)).output)
    return [path for path, value in zip(rows[0::3], rows[2::3], strict=True) if value == "lfs"]


@dataclass(frozen=True)
class Objects:
    """The host's cache of LFS objects. Each is verified against its id before it is stored."""

    folder: Path

    def path(self, pointer: Pointer) -> Path:
        return self.folder / f"{pointer.oid}-{pointer.size}"

    async def fetch(
        self, pointers: Collection[Pointer], source: ExternalSource, access: Access
    ) -> set[Pointer]:
        """Fetch objects from the operator's clone or the server, and return any still missing."""
        await asyncio.to_thread(self._remove_damaged, pointers)
        if source.git_dir:
            for pointer in await self._missing(pointers):
                oid = pointer.oid
                theirs = source.git_dir / "lfs" / "objects" / oid[:2] / oid[2:4] / oid
                with writing_in(self.folder):
                    await self.store_verified(pointer, _chunks(theirs))
        lacking = await self._missing(pointers)
        if lacking and (remote := await source.remote(access)) and not remote.is_local:
            with writing_in(self.folder):
                await _download(remote, lacking, self)
        return await self._missing(lacking)

    def _remove_damaged(self, pointers: Collection[Pointer]) -> None:
        for pointer in pointers:
            path = self.path(pointer)
            with writing_in(self.folder), suppress(FileNotFoundError), path.open("rb") as file:
                if hashlib.file_digest(file, "sha256").hexdigest() != pointer.oid:
                    path.unlink()

    async def _missing(self, pointers: Collection[Pointer]) -> set[Pointer]:
        return await asyncio.to_thread(lambda: {p for p in pointers if not self.path(p).exists()})

    async def store_verified(self, pointer: Pointer, chunks: AsyncIterator[bytes]) -> None:
        await asyncio.to_thread(self.folder.mkdir, parents=True, exist_ok=True)
        digest, size = hashlib.sha256(), 0
        with TemporaryDirectory(dir=self.folder) as scratch:
            draft = Path(scratch, "draft")
            with await asyncio.to_thread(draft.open, "wb") as file:
                async for chunk in chunks:
                    if (size := size + len(chunk)) > pointer.size:
                        return
                    digest.update(chunk)
                    await asyncio.to_thread(file.write, chunk)
            if Pointer(digest.hexdigest(), size) == pointer:
                await asyncio.to_thread(draft.replace, self.path(pointer))


async def _chunks(path: Path) -> AsyncIterator[bytes]:
    """Yield as much of the file as can be read."""
    with suppress(OSError), await asyncio.to_thread(path.open, "rb") as file:
        while chunk := await asyncio.to_thread(file.read, _CHUNK):
            yield chunk


class _Action(BaseModel):
    href: str
    header: dict[str, str] | None = None


class _Object(BaseModel):
    oid: str
    actions: dict[str, _Action] | None = None


class _BatchResponse(BaseModel):
    objects: list[_Object]


async def _download(remote: Remote, pointers: Collection[Pointer], cache: Objects) -> None:
    """Download the objects into the cache, skipping any that is refused or too slow.

    Raises RemoteDown if an outage outlasts the retries.
    """
    waiting, turns = dict.fromkeys(pointers), asyncio.Semaphore(_MAX_CONCURRENT)
    client = httpx.AsyncClient(timeout=_IDLE_TIMEOUT_SECONDS)

    async def follow(pointer: Pointer, link: _Action) -> None:
        with _only_transient_errors(remote, None):
            request = client.stream("GET", link.href, headers=link.header, follow_redirects=True)
            async with turns, request as response:
                await cache.store_verified(pointer, response.raise_for_status().aiter_bytes())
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
