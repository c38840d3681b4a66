"""Naming snapshots, and keeping the cached ones under a size, for any provider and process.

A name is a digest of all that set-up depends on, so that commits can share a snapshot. The cache's
index is a folder with a file for each snapshot. The file holds the size and the commit that was set
up, its time is that of the last use, and every run that is using the snapshot holds a shared lock
on it.
"""

import asyncio
import fcntl
import hashlib
import json
import os
import posixpath
import re
import secrets
import time
import weakref
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path

from bot.git.entries import SUBMODULE, Entry
from bot.git.mirror import Mirror
from bot.workspace.clone import STORE
from bot.workspace.recipe import FileRules, Recipe
from sandbox.protocol import Provider, Sandbox, SandboxError

_LAYOUT = 3
"""The snapshot format's version. Raise it when the scripts can no longer use older snapshots."""
_MAY_NAME_OTHERS = (".txt", ".in", ".pip", ".sh")
_WORD = re.compile(r"[\w./+@-]+")
_POLL = 0.05
_DU_SECONDS = 600


async def snapshot_name(
    mirror: Mirror,
    base: str,
    recipe: Recipe,
    *,
    rules: FileRules,
    repository: str,
    toolchain: str,
    circumstances: Sequence[str] = (),
) -> str:
    """Return a snapshot's name, which is a digest of everything that set-up depends on.

    `circumstances` is whatever else must match, such as the externals that were missing.
    """
    files = await mirror.files(base)
    paths = await _dependency_files(mirror, files, recipe, rules) if recipe.setup else set()
    dependencies = {path: files[path].sha for path in paths}
    inputs = [_LAYOUT, repository, toolchain, dependencies, circumstances]
    inputs += [recipe.setup, dict(recipe.env), dict(recipe.tools)]
    return _name(inputs)


def name_at(shared: str, base: str, recipe: Recipe) -> str:
    """Return the name of the snapshot that is a shared one with this base built."""
    return _name([shared, base, [each.command for each in recipe.prebuilds]])


def _name(inputs: object) -> str:
    digest = hashlib.sha256(json.dumps(inputs, sort_keys=True).encode()).hexdigest()
    return f"reprobot-{digest[:32]}"


async def _dependency_files(
    mirror: Mirror, files: Mapping[str, Entry], recipe: Recipe, rules: FileRules
) -> set[str]:
    """Return the manifests, and the files that set-up names directly or through other files."""
    found: set[str] = set()
    new = _mentioned("\n".join(recipe.setup), ".", files) | {
        path
        for path, entry in files.items()
        if entry.mode == SUBMODULE or rules.is_setup_input(path)
    }
    while new:
        found |= new
        lists = await mirror.texts(files, (path for path in new if path.endswith(_MAY_NAME_OTHERS)))
        new = {
            other
            for path, text in lists.items()
            for other in _mentioned(text, posixpath.dirname(path), files)
        } - found
    return found


def _mentioned(text: str, folder: str, files: Mapping[str, Entry]) -> set[str]:
    words = {form for word in _WORD.findall(text) for form in (word, word.removeprefix("-r"))}
    paths = {posixpath.join(start, word) for word in words for start in (".", folder)}
    return set(map(posixpath.normpath, paths)) & files.keys()


class SnapshotLock:
    """A lock on a snapshot's entry. The system frees it if the process dies."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._descriptor = os.open(path, os.O_CREAT | os.O_RDWR, 0o600)
        self._close = weakref.finalize(self, os.close, self._descriptor)

    def take(self, mode: int) -> bool:
        """Try to lock the entry. False if it is locked, or was removed since it was opened."""
        with suppress(BlockingIOError):
            fcntl.flock(self._descriptor, mode | fcntl.LOCK_NB)
            if os.fstat(self._descriptor).st_nlink:
                return True
        self.release()
        return False

    @property
    def commit(self) -> str:
        """The commit that the snapshot holds. Empty until it has been measured."""
        return _read_entry(self._path)[1]

    async def measure(self, sandbox: Sandbox) -> None:
        script = f'du -sk "$HOME/" 2>/dev/null; read -r base _ <{STORE}/held; echo "$base"'
        result = await sandbox.run(script, timeout=_DU_SECONDS)
        if match := re.fullmatch(r"(\d{1,15})\s.*\n([0-9a-f]{40})\n", result.output, re.DOTALL):
            await asyncio.to_thread(self._path.write_text, f"{int(match[1]) * 1024} {match[2]}")

    def touch(self) -> None:
        if self._close.alive:
            os.utime(self._descriptor)

    def release(self) -> None:
        if self._close.alive:
            # Closing is not enough: a child that is being started shares the lock for a moment.
            fcntl.flock(self._descriptor, fcntl.LOCK_UN)
            self._close()


@dataclass(frozen=True)
class SnapshotCache:
    provider: Provider
    beside: Path
    """The folder that holds the mirrors."""
    limit: int

    @property
    def _index(self) -> Path:
        return self.beside / "snapshot-index" / self.provider.name

    async def owner(self) -> str:
        """Return this machine's part of each name, since machines cannot see each other's locks."""
        is_shared = self.provider.capabilities.shares_snapshots
        return await asyncio.to_thread(self._identity) if is_shared else ""

    async def claim(self, name: str) -> SnapshotLock:
        """Lock the named snapshot, so that it is not dropped until the claim is released."""
        await asyncio.to_thread(self._index.mkdir, parents=True, exist_ok=True)
        while not (claim := SnapshotLock(self._index / name)).take(fcntl.LOCK_SH):  # noqa: ASYNC110
            await asyncio.sleep(_POLL)
        claim.touch()
        return claim

    async def trim(self, unused: timedelta | None = None) -> None:
        """Drop least recently used snapshots until the rest fit, and any idle beyond `unused`."""
        sizes = await asyncio.to_thread(self._oldest_first)
        excess = sum(sizes.values()) - self.limit
        for name, size in sizes.items():
            if (excess > 0 or self._is_older(name, unused)) and await self.drop(name):
                excess -= size

    async def drop(self, name: str) -> bool:
        """Delete a snapshot. False if it is in use or the provider fails; `trim` retries later."""
        claim = SnapshotLock(self._index / name)
        if not claim.take(fcntl.LOCK_EX):
            return False
        try:
            await self.provider.drop_snapshot(name)
            await asyncio.to_thread((self._index / name).unlink)
        except SandboxError:
            return False
        finally:
            claim.release()
        return True

    def _is_older(self, name: str, age: timedelta | None) -> bool:
        with suppress(FileNotFoundError):
            unused = time.time() - (self._index / name).stat().st_mtime
            return age is not None and unused > age.total_seconds()
        return False

    def _identity(self) -> str:
        self._index.mkdir(parents=True, exist_ok=True)
        with suppress(FileExistsError):  # a link, since that is made and filled in one step
            (self._index / "owner").symlink_to(secrets.token_hex(8))
        return os.readlink(self._index / "owner")

    def _oldest_first(self) -> dict[str, int]:
        entries = []
        for path in self._index.glob("reprobot-*"):
            with suppress(FileNotFoundError):
                entries.append((path.stat().st_mtime_ns, path.name, _read_entry(path)[0]))
        return {name: size for _, name, size in sorted(entries)}


def _read_entry(entry: Path) -> tuple[int, str]:
    """Return a snapshot's size and commit."""
    try:
        size, _, commit = entry.read_text().partition(" ")
        return int(size), commit
    except (FileNotFoundError, ValueError):
        return 0, ""
