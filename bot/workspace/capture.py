"""Capturing the changes in a sandbox as a tree in the mirror, without build output or leftovers."""

import asyncio
import os
import posixpath
from collections.abc import AsyncIterator, Iterable, Mapping
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from bot.git.entries import CHANGE_BYTES, SUBMODULE, BadChange, Entry, check_path, check_size
from bot.git.mirror import blob_id
from bot.text import printable
from bot.workspace.clone import REPO, STORE, Clone, Scan

Entries = Mapping[str, Entry | None]
_WATCHED = f"{STORE}/watched"


@dataclass(frozen=True)
class Capture:
    tree: str
    untracked: tuple[str, ...]
    """The new files that were not captured, apart from ignored ones and caches."""


@dataclass(frozen=True)
class SideEffect:
    """A change to a file made by a build or by checking out an older commit. It is not captured."""

    before: Entry | None
    after: Entry | None


class Contents:
    """The bytes of changed files, each fetched once from the sandbox."""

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


class ChangeRecorder:
    """Captures one clone's changes, with caches that make a repeat capture one sandbox call."""

    def __init__(self, clone: Clone) -> None:
        self._clone = clone
        self._mirror = clone.mirror
        self._contents = Contents(clone)
        self._lock = asyncio.Lock()
        self._built: dict[str, SideEffect] = {}
        self._generated: set[str] = set()
        self._listings: dict[str, dict[str, Entry]] = {}
        self._trees: dict[object, str] = {}
        self._seen: set[str] = set()
        self._watched: set[str] | None = None
        self._is_open_ended = False

    async def watch_list(self) -> str:
        """Write a sandbox file that lists every path a capture has depended on; return its path.

        The result is empty if a path that is not yet known could matter, or if the write fails.
        """
        if self._is_open_ended:
            return ""
        if self._watched != (met := self._seen.copy()):
            paths = sorted(met.union(await self._files(self._clone.tree)))
            try:
                await self._clone.sandbox.write(_WATCHED, os.fsencode("\0".join([*paths, ""])))
            except OSError:
                return ""
            self._watched = met
        return _WATCHED

    @asynccontextmanager
    async def ignoring_changes(self) -> AsyncIterator[None]:
        """Exclude the file changes made inside this block from later captures."""
        async with self._lock:
            before = await self._clone.scan()
            yield
            after = await self._clone.scan()
            self._generated |= set(after.untracked) - set(before.untracked)
            for path in {path for path, _ in before.entries.items() ^ after.entries.items()}:
                if tracked := (await self._files(self._clone.tree)).get(path):
                    old = before.entries.get(path, tracked)
                    if earlier := self._built.get(path):
                        old = await self._contents.without(earlier, old)
                    self._built[path] = SideEffect(old, after.entries.get(path, tracked))

    async def capture(self, new_files: Iterable[str], if_present: Iterable[str]) -> Capture:
        root = f"{self._clone.sandbox.home}/{REPO}"
        required = {_relative(path, root) for path in new_files}
        await self._check_outside_submodules(required)
        named = required.copy()
        for path in if_present:
            with suppress(BadChange):
                named.add(_relative(path, root))
        async with self._lock:
            scan = await self._scan(named)
            await self._note_for_watching(scan, named)
            await self._check_present(sorted(required.intersection(scan.missing)))
            effects = await self._old_commit_effects(scan.fork) | self._built
            entries = _wanted(scan, named, effects, self._generated)
            state = frozenset(entries.items()), frozenset(effects.items())
            if state not in self._trees:
                self._trees[state] = await self._tree(entries, effects)
        known = entries.keys() | effects.keys() | self._generated
        return Capture(self._trees[state], tuple(p for p in scan.untracked if p not in known))

    async def _note_for_watching(self, scan: Scan, named: set[str]) -> None:
        """Add the scanned paths to the watch list, and note whether the list can be complete.

        It cannot if a file was deleted, which may return under any name, or a folder was named.
        """
        self._seen.update(named, scan.entries)
        others = named.difference(scan.entries, scan.missing)
        folders = others and others.difference(await self._files(self._clone.tree))
        self._is_open_ended = bool(folders) or None in scan.entries.values()

    async def _scan(self, named: set[str]) -> Scan:
        """Scan the clone. Base's files count as tracked even if the checked-out tree lacks them."""
        scan = await self._clone.scan(sorted(named))
        of_base = await self._files(self._clone.history.base) if scan.untracked else {}
        if restored := (of_base.keys() & scan.untracked) - scan.entries.keys():
            return await self._clone.scan(sorted(named | restored))
        return scan

    async def checked_out(self) -> Mapping[str, Entry]:
        return await self._files(self._clone.tree)

    async def _files(self, rev: str) -> Mapping[str, Entry]:
        if rev not in self._listings:
            self._listings[rev] = await self._mirror.files(rev)
        return self._listings[rev]

    async def _check_outside_submodules(self, paths: Iterable[str]) -> None:
        for path in paths:
            entries = await self.checked_out()
            for folder in map(str, PurePosixPath(path).parents):
                if folder in entries and entries[folder].mode == SUBMODULE:
                    raise BadChange(
                        f"`{printable(path)}` is in the submodule `{printable(folder)}`, which is "
                        "another repository, so it cannot be part of the change."
                    )

    async def _check_present(self, missing: Iterable[str]) -> None:
        """Raise BadChange for a named file that is missing, unless the change deletes it."""
        for path in missing:
            revs = self._clone.tree, self._clone.history.base
            if not any([path in await self._files(rev) for rev in revs]):
                raise BadChange(
                    f"`{printable(path)}` does not exist. Create it, or leave it out of the list."
                )

    async def _old_commit_effects(self, fork: str) -> dict[str, SideEffect]:
        """Return the side effects of leaving HEAD at an older commit, which look like a revert."""
        history = self._clone.history
        if fork == history.base or fork not in history.commits:
            return {}
        changes = await self._mirror.changes(history.base, fork)
        return {change.path: SideEffect(change.old, change.new) for change in changes}

    async def _tree(self, entries: Entries, effects: Mapping[str, SideEffect]) -> str:
        if not entries:
            return self._clone.tree
        tracked = await self._files(self._clone.tree)
        work = dict(entries)
        for path in work.keys() & effects.keys():
            work[path] = await self._contents.without(effects[path], work[path])
        work = {path: entry for path, entry in work.items() if entry != tracked.get(path)}
        await self._contents.copy_to_mirror(work.values())
        work |= await self._contents.with_stored_line_ends(work, tracked)
        return await self._mirror.with_entries(self._clone.tree, work)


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
    """Return the scan's entries, without submodules, build output and false renames."""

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
