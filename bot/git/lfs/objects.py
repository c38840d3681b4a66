"""The host's cache of LFS objects. Each object is verified against its id before it is stored."""

import asyncio
import hashlib
from collections.abc import AsyncIterator, Collection
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from bot.git.access import Access
from bot.git.lfs.batch import download
from bot.git.lfs.pointers import Pointer
from bot.git.process import writing_in
from bot.git.sources import AttachmentSource

_CHUNK = 1 << 20


@dataclass(frozen=True)
class Objects:
    folder: Path

    def path(self, pointer: Pointer) -> Path:
        return self.folder / f"{pointer.oid}-{pointer.size}"

    async def fetch(
        self, pointers: Collection[Pointer], source: AttachmentSource, access: Access
    ) -> set[Pointer]:
        """Fetch objects from the operator's clone or the server, and return any still missing."""
        await asyncio.to_thread(self._remove_damaged, pointers)
        if source.git_dir:
            for pointer in await self._missing(pointers):
                oid = pointer.oid
                theirs = source.git_dir / "lfs" / "objects" / oid[:2] / oid[2:4] / oid
                with writing_in(self.folder):
                    await self._store_verified(pointer, _chunks(theirs))
        lacking = await self._missing(pointers)
        if lacking and (remote := await source.remote(access)) and not remote.is_local:
            with writing_in(self.folder):
                await download(remote, lacking, self._store_verified)
        return await self._missing(lacking)

    def _remove_damaged(self, pointers: Collection[Pointer]) -> None:
        for pointer in pointers:
            path = self.path(pointer)
            with writing_in(self.folder), suppress(FileNotFoundError), path.open("rb") as file:
                if hashlib.file_digest(file, "sha256").hexdigest() != pointer.oid:
                    path.unlink()

    async def _missing(self, pointers: Collection[Pointer]) -> set[Pointer]:
        return await asyncio.to_thread(lambda: {p for p in pointers if not self.path(p).exists()})

    async def _store_verified(self, pointer: Pointer, chunks: AsyncIterator[bytes]) -> None:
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
