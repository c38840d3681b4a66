"""Fetching externals: the submodules and LFS files that a git tree only points to."""

import asyncio
import shlex
import tarfile
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from bot.git import submodules
from bot.git.entries import SUBMODULE, BadChange, Entry, check_path
from bot.git.history import pack_commit
from bot.git.lfs import Objects, Pointer, find_pointers
from bot.git.mirror import Mirror
from bot.git.sources import Access, ExternalSource
from bot.text import clip, listed, printable
from sandbox.protocol import Sandbox

SUBMODULES = 200
LFS_FILE_BYTES = 250_000_000
LFS_BYTES = 1_000_000_000
_MAX_LISTED = 3


@dataclass(frozen=True)
class Submodule:
    path: str
    id: str
    """The id of the submodule's commit."""
    mirror: Mirror

    @property
    def stamp(self) -> str:
        return self.id


@dataclass(frozen=True)
class LargeFile:
    path: str
    id: str
    content: Path
    owner: str
    """The path of the submodule that holds the file, with a trailing slash, or empty."""
    mode: str

    @property
    def stamp(self) -> str:
        """The id and mode. When either changes, git writes the pointer over the content."""
        return f"{self.id} {self.mode}"


External = Submodule | LargeFile


def outdated(held: Mapping[str, str], wanted: Sequence[External]) -> set[str]:
    """Return the snapshot's external paths that changed or are gone, and those below them."""
    stamps = {each.path: each.stamp for each in wanted}
    changed = {path for path in held if held[path] != stamps.get(path)}
    folders = tuple(f"{path}/" for path in changed)
    return changed | {path for path in held if path.startswith(folders)}


async def bundle(externals: Sequence[External], folder: Path) -> Path:
    """Write one archive with a file for each id: a submodule's pack, or a large file's content."""
    members = {
        each.id: each.content
        if isinstance(each, LargeFile)
        else await pack_commit(each.mirror, each.id, folder)
        for each in externals
    }

    def write() -> Path:
        with tarfile.open(folder / "externals.tar", "w") as archive:
            for name, path in members.items():
                archive.add(path, name)
        return folder / "externals.tar"

    return await asyncio.to_thread(write)


class ExternalFetcher:
    """One workspace's external fetcher. It caches both successes and failures."""

    def __init__(self, mirror: Mirror, access: Access, *, for_stranger: bool = False) -> None:
        self._mirror = mirror
        self._access = access
        self._for_stranger = for_stranger
        # Writers' runs also store the files of private submodules, which any pointer could name.
        self._objects = Objects(mirror.path / ("lfs-strangers" if for_stranger else "lfs"))
        self._source: ExternalSource | None = None
        self._lock = asyncio.Lock()
        self._trees: dict[str, tuple[External, ...]] = {}
        self._submodules: dict[tuple[str, str], list[External]] = {}
        self._admitted: set[Pointer] = set()
        self._lacking: set[Pointer] = set()
        self._missing: dict[str, dict[str, None]] = {}

    @property
    def missing(self) -> tuple[str, ...]:
        return tuple(
            _describe_missing(form, paths) for form, paths in self._missing.items() if paths
        )

    @property
    def absent_submodules(self) -> list[str]:
        groups = (paths for form, paths in self._missing.items() if form.startswith("submodule"))
        return [path for paths in groups for path in paths]

    async def note_checked_out(self, sandbox: Sandbox, clone: str) -> None:
        """Stop reporting as missing the submodules that set-up fetched itself."""
        if not (paths := self.absent_submodules):
            return
        test = '[ -e "./$path/.git" ] && echo yes || echo no'
        script = f"for path in {shlex.join(paths)}; do {test}; done"
        answers = (await sandbox.run(script, timeout=60, cwd=clone)).output.split()
        for path, answer in zip(paths, answers, strict=False):
            if answer == "yes":
                for group in self._missing.values():
                    group.pop(path, None)

    async def for_tree(self, tree: str) -> tuple[External, ...]:
        """Fetch and return a tree's externals, each submodule before its contents."""
        async with self._lock:
            if tree not in self._trees:
                self._source = self._source or await ExternalSource.of(self._access.origin)
                self._trees[tree] = tuple(await self._gather(self._mirror, tree, self._source, ""))
            return self._trees[tree]

    async def _gather(
        self, mirror: Mirror, rev: str, source: ExternalSource, owner: str
    ) -> list[External]:
        files = await mirror.files(rev)
        found = await find_pointers(mirror, rev, files)
        pointers = {path: pointer for path, pointer in found.items() if _is_inside(path)}
        return [
            *await self._large_files(pointers, files, source, owner),
            *await self._nested(mirror, files, source, owner),
        ]

    async def _nested(
        self, mirror: Mirror, files: Mapping[str, Entry], source: ExternalSource, owner: str
    ) -> list[External]:
        declared = await submodules.declared(mirror, files)
        found = []
        commits = {p: e.sha for p, e in files.items() if e.mode == SUBMODULE and _is_inside(p)}
        for path, commit in commits.items():
            # Not keyed by URL: a model cannot change the commit, so its .gitmodules is never used.
            key = owner + path, commit
            if key not in self._submodules:
                self._submodules[key] = []
                try:
                    self._submodules[key] = await self._submodule(*key, declared.get(path), source)
                except submodules.Unavailable as cause:
                    self._note_missing(f"submodule{{}} ({cause})", owner + path)
            found += self._submodules[key]
        return found

    async def _submodule(
        self,
        path: str,
        commit: str,
        declared: submodules.DeclaredSubmodule | None,
        parent: ExternalSource,
    ) -> list[External]:
        if not declared:
            raise submodules.Unavailable("not in .gitmodules")
        if not declared.is_wanted:
            return []
        if self._for_stranger:
            raise submodules.Unavailable("not fetched for a stranger's run")
        if len(self._submodules) > SUBMODULES:
            raise submodules.Unavailable(f"over the limit of {SUBMODULES}")
        source = parent.submodule(declared.name, declared.url)
        store = self._mirror.path / "submodules"
        mirror = await submodules.fetch(store, source, commit, self._access)
        inside = await self._gather(mirror, commit, source, f"{path}/")
        return [Submodule(path, commit, mirror), *inside]

    async def _large_files(
        self,
        pointers: Mapping[str, Pointer],
        files: Mapping[str, Entry],
        source: ExternalSource,
        owner: str,
    ) -> list[External]:
        new = self._admit(set(pointers.values()) - self._admitted)
        self._lacking |= await self._objects.fetch(new, source, self._access)
        found: list[External] = []
        for path, pointer in pointers.items():
            if pointer not in self._admitted:
                self._note_missing("LFS file{} (over the size limit)", owner + path)
            elif pointer in self._lacking:
                self._note_missing("LFS file{} (could not be fetched)", owner + path)
            else:
                content = self._objects.path(pointer)
                found.append(LargeFile(owner + path, pointer.oid, content, owner, files[path].mode))
        return found

    def _admit(self, pointers: set[Pointer]) -> set[Pointer]:
        """Return the LFS pointers that fit the size limits, smallest first, and reserve room."""
        room = LFS_BYTES - sum(pointer.size for pointer in self._admitted)
        for pointer in sorted(pointers, key=lambda pointer: (pointer.size, pointer.oid)):
            if pointer.size <= min(room, LFS_FILE_BYTES):
                self._admitted.add(pointer)
                room -= pointer.size
        return pointers & self._admitted

    def _note_missing(self, form: str, path: str) -> None:
        self._missing.setdefault(form, {})[path] = None


def _is_inside(path: str) -> bool:
    try:
        check_path(path)
    except BadChange:
        return False
    return True


def _describe_missing(form: str, paths: Collection[str]) -> str:
    names = listed([clip(printable(path), 200) for path in paths], _MAX_LISTED)
    return form.format(f"{'s' * (len(paths) > 1)} {names}")
