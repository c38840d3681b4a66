"""Git trees held in memory, so that their files can be analyzed by pure functions."""

import asyncio
import posixpath
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property

from bot.git import Entry, Mirror
from bot.languages.file_kinds import dependency_file
from bot.text import decode


@dataclass(frozen=True)
class Tree:
    entries: Mapping[str, Entry]
    blobs: Mapping[str, bytes]
    """File contents by sha, for only the files that were requested when loading."""

    def __contains__(self, path: str) -> bool:
        return path in self.entries

    def data(self, path: str) -> bytes:
        """Return a file's content, or b"" if it is missing or was not loaded."""
        entry = self.entries.get(path)
        return self.blobs.get(entry.sha, b"") if entry else b""

    def text(self, path: str) -> str:
        return decode(self.data(path))


@dataclass(frozen=True)
class Diff:
    base: Tree
    fix: Tree

    @cached_property
    def paths(self) -> tuple[str, ...]:
        """The paths that were added, changed or deleted."""
        everything = self.base.entries.keys() | self.fix.entries.keys()
        return tuple(sorted(filter(self.touches, everything)))

    @cached_property
    def package_folders(self) -> set[str]:
        """The folders that hold a package manager's file, in either tree."""
        paths = self.base.entries.keys() | self.fix.entries.keys()
        return set(map(posixpath.dirname, filter(dependency_file, paths)))

    def touches(self, path: str) -> bool:
        return self.base.entries.get(path) != self.fix.entries.get(path)


async def load_diff(
    mirror: Mirror, base: str, fix: str, reads: Callable[[str, Entry], bool]
) -> Diff:
    listings = [await mirror.files(base), await mirror.files(fix)]
    blobs = await mirror.blobs({sha for listing in listings for sha in _wanted(listing, reads)})
    return Diff(*(Tree(listing, blobs) for listing in listings))


async def load_tree(mirror: Mirror, rev: str, reads: Callable[[str, Entry], bool]) -> Tree:
    entries = await mirror.files(rev)
    wanted = await asyncio.to_thread(_wanted, entries, reads)
    return Tree(entries, await mirror.blobs(wanted))


def _wanted(entries: Mapping[str, Entry], reads: Callable[[str, Entry], bool]) -> set[str]:
    return {entry.sha for path, entry in entries.items() if entry.is_file and reads(path, entry)}
