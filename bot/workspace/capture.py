"""Bringing the work in a sandbox back to the mirror, as data."""

import asyncio
import posixpath
from collections.abc import AsyncIterator, Iterable, Mapping
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from bot.text import printable
from bot.workspace.clone import REPO, Clone, Scan
from bot.workspace.entries import CHANGE_BYTES, SUBMODULE, BadChange, Entry, check_path, check_size
from bot.workspace.mirror import blob_id

Entries = Mapping[str, Entry | None]


@dataclass(frozen=True)
class Capture:
    tree: str
    untracked: tuple[str, ...]
    """The new files that were left behind, apart from ignored ones and caches."""


@dataclass(frozen=True)
class SideEffect:
    """What a build, or a visit to an older commit, did to a file. It is not part of the work."""

    before: Entry | None
    after: Entry | None


class Recorder:
    """Follows one clone, and remembers enough to make a second look cheap."""

    def __init__(self, clone: Clone) -> None:
        self._clone = clone
        self._mirror = clone.mirror
        self._turn = asyncio.Lock()
        self._built: dict[str, SideEffect] = {}
        self._generated: set[str] = set()
        self._sizes: dict[str, int] = {}
        """The blobs that have been brought to the mirror."""
        self._files: dict[str, Entry] | None = None
        self._trees: dict[object, str] = {}

    @asynccontextmanager
    async def disregarding(self) -> AsyncIterator[None]:
        """What the block does to the files is left out of later captures."""
        async with self._turn:
            before = await self._clone.scan()
            yield
            after = await self._clone.scan()
            self._generated |= set(after.untracked) - set(before.untracked)
            for path, _ in before.entries.items() ^ after.entries.items():
                if tracked := (await self._tracked()).get(path):
                    old, new = before.entries.get(path, tracked), after.entries.get(path, tracked)
                    earlier = self._built.get(path)
                    if earlier and earlier.after == old:
                        old = earlier.before
                    self._built[path] = SideEffect(old, new)

    async def capture(self, new_files: Iterable[str], if_present: Iterable[str]) -> Capture:
        root = f"{self._clone.sandbox.home}/{REPO}"
        required = {_relative(path, root) for path in new_files}
        named = required.copy()
        for path in if_present:
            with suppress(BadChange):
                named.add(_relative(path, root))
        async with self._turn:
            scan = await self._clone.scan(sorted(named))
            await self._check_present(sorted(required.intersection(scan.missing)))
            effects = await self._visited(scan.fork) | self._built
            entries = _wanted(scan, named, effects, self._generated)
            state = frozenset(entries.items()), frozenset(effects.items())
            if state not in self._trees:
                self._trees[state] = await self._tree(entries, effects)
            known = entries.keys() | effects.keys() | self._generated
            return Capture(self._trees[state], tuple(p for p in scan.untracked if p not in known))

    async def _tracked(self) -> Mapping[str, Entry]:
        if self._files is None:
            self._files = await self._mirror.files(self._clone.tree)
        return self._files

    async def _check_present(self, missing: Iterable[str]) -> None:
        for path in missing:
            if path not in await self._tracked():
                raise BadChange(
                    f"`{printable(path)}` does not exist. Create it, or leave it out of the list."
                )

    async def _visited(self, fork: str) -> dict[str, SideEffect]:
        """With HEAD left at an older commit, the files would seem to undo everything since."""
        history = self._clone.history
        if fork == history.base or fork not in history.commits:
            return {}
        changes = await self._mirror.changes(history.base, fork)
        return {change.path: SideEffect(change.old, change.new) for change in changes}

    async def _tree(self, entries: Entries, effects: Mapping[str, SideEffect]) -> str:
        if not entries:
            return self._clone.tree
        tracked = await self._tracked()
        work = dict(entries)
        merges = {}
        for path, effect in effects.items():
            if path in work and work[path] == effect.after:
                work[path] = effect.before
            elif path in work:
                merges[path] = effect
        work = {path: entry for path, entry in work.items() if entry != tracked.get(path)}
        await self._bring(work.values())
        work |= await self._with_stored_line_ends(work)
        for path in merges.keys() & work.keys():
            work[path] = await self._without(merges[path], work[path])
        return await self._mirror.with_entries(self._clone.tree, work)

    async def _bring(self, entries: Iterable[Entry | None]) -> None:
        shas = {entry.sha for entry in entries if entry}
        if missing := sorted(shas - self._sizes.keys()):
            blobs = await self._clone.export(missing)
            await self._mirror.store_all(list(blobs.values()))
            self._sizes |= {sha: len(data) for sha, data in blobs.items()}
        check_size(sum(self._sizes[sha] for sha in shas))

    async def _with_stored_line_ends(self, work: Entries) -> Entries:
        """A file stored with CRLF keeps it, though .gitattributes may have git convert it all."""
        tracked = await self._tracked()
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
                    kept[path] = Entry(new.mode, await self._mirror.store(data))
        return kept

    async def _without(self, effect: SideEffect, edited: Entry | None) -> Entry | None:
        """A file that was edited on top of a side effect. Where the two overlap, the edit wins."""
        versions = [v for v in (effect.before, effect.after, edited) if v and v.is_file]
        if not edited or len(versions) < 3:
            return edited
        await self._bring(versions)
        blobs = await self._mirror.blobs(version.sha for version in versions)
        with self._mirror.scratch() as folder:
            paths = [Path(folder, version.sha) for version in versions]
            for path in paths:
                await asyncio.to_thread(path.write_bytes, blobs[path.name])
            done = await self._mirror.git.attempt("merge-file", "-p", "--theirs", *map(str, paths))
        return edited if done.status else Entry(edited.mode, await self._mirror.store(done.output))


def _relative(path: str, root: str) -> str:
    relative = posixpath.normpath(posixpath.join(root, path)).removeprefix(f"{root}/")
    if relative == root:
        raise BadChange("Name the new files or their folder, not the whole repository.")
    if relative.startswith("/") or any("\ud800" <= c < "\udc80" for c in path):
        raise BadChange(f"`{printable(path)}` is not a path inside the repository.")
    check_path(relative)
    return relative


def _wanted(
    scan: Scan, named: set[str], effects: Mapping[str, SideEffect], generated: set[str]
) -> Entries:
    """The scan's entries, less the new files that only look like part of the work."""

    def is_stray(path: str, entry: Entry) -> bool:
        if path in named:
            return False
        if path in generated:
            return True
        source = scan.renamed_from.get(path)
        if not source or any(path.startswith(f"{folder}/") for folder in named):
            return False
        # Any two empty files look like a rename.
        if entry.sha == blob_id(b"") and posixpath.basename(source) != posixpath.basename(path):
            return True
        return source in effects and effects[source].after is None

    return {
        path: entry
        for path, entry in scan.entries.items()
        if not entry or not (entry.mode == SUBMODULE or is_stray(path, entry))
    }
