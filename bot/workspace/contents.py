"""The bytes of changed files: fetching each once from the sandbox, and keeping the edit minimal."""

import asyncio
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from bot.git.entries import CHANGE_BYTES, Entry, check_size
from bot.workspace.clone import REPO, Clone


@dataclass(frozen=True)
class SideEffect:
    """A change to a file made by a build or by checking out an older commit. It is not captured."""

    before: Entry | None
    after: Entry | None


class Contents:
    def __init__(self, clone: Clone) -> None:
        self._clone = clone
        self._mirror = clone.mirror
        self._sizes: dict[str, int] = {}

    async def copy_to_mirror(self, entries: Iterable[Entry | None]) -> None:
        """Copy these blobs to the mirror. Raises BadChange if together they are too large."""
        shas = {entry.sha for entry in entries if entry}
        if missing := sorted(shas - self._sizes.keys()):
            blobs = await self._clone.export(missing)
            await self._mirror.store_all(list(blobs.values()))
            self._sizes |= {sha: len(data) for sha, data in blobs.items()}
        check_size(sum(self._sizes[sha] for sha in shas))

    async def without(self, effect: SideEffect, current: Entry | None) -> Entry | None:
        """Return a file with a side effect reverted. Where an edit overlaps it, the edit wins."""
        if current == effect.after:
            return effect.before
        versions = [
            each for each in (effect.before, effect.after, current) if each and each.is_file
        ]
        if not current or len(versions) < 3:
            return current
        await self.copy_to_mirror(versions)
        blobs = await self._mirror.blobs(version.sha for version in versions)
        with self._mirror.scratch() as folder:
            paths = [Path(folder, version.sha) for version in versions]
            for path in paths:
                await asyncio.to_thread(path.write_bytes, blobs[path.name])
            done = await self._mirror.git.attempt("merge-file", "-p", "--theirs", *map(str, paths))
        return current if done.status else await self._store(current.mode, done.output)

    async def with_stored_line_ends(
        self, work: Mapping[str, Entry | None], tracked: Mapping[str, Entry]
    ) -> dict[str, Entry]:
        """Restore CRLF in edited files that were stored with it, which .gitattributes converts."""
        if not any(path.endswith(".gitattributes") for path in tracked):
            return {}
        edits = {
            path: (old, new)
            for path, new in work.items()
            if new and new.is_file and (old := tracked.get(path)) and old.is_file
        }
        blobs = await self._mirror.blobs(entry.sha for pair in edits.values() for entry in pair)
        kept = {}
        for path, (old, new) in edits.items():
            if b"\r\n" in blobs[old.sha] and b"\r\n" not in blobs[new.sha]:
                data = await self._clone.sandbox.read(f"{REPO}/{path}", limit=CHANGE_BYTES)
                if data.replace(b"\r\n", b"\n") == blobs[new.sha]:
                    kept[path] = await self._store(new.mode, data)
        return kept

    async def _store(self, mode: str, data: bytes) -> Entry:
        sha = await self._mirror.store(data)
        self._sizes[sha] = len(data)
        return Entry(mode, sha)
