"""The host's bare copy of a repository. Trees and commits are built here, with no checkout."""

import asyncio
import hashlib
import os
import re
import shutil
import time
from collections.abc import (
    AsyncIterator,
    Awaitable,
    Callable,
    Iterable,
    Iterator,
    Mapping,
    Sequence,
)
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Self, TypeVar

import structlog

from bot.errors import ReprobotError, UsageError
from bot.git import remote as transport
from bot.git import repair
from bot.git.entries import (
    CHANGE_BYTES,
    OBJECT_ID,
    BadChange,
    Change,
    Entry,
    as_lines,
    check_path,
    check_size,
    parse_changes,
    records,
)
from bot.git.process import DiskFull, Git, GitError, needing_space, readable, writing_in
from bot.git.remote import PushRefused, Remote, RemoteDown
from bot.locks import leased
from bot.text import decode

T = TypeVar("T")

_ABSENT = Entry("0", "0" * 40)
_REMEMBERED_BYTES = 16_000_000
_UNPACKED_SIZE = re.compile(rb"^(?:literal|delta) (\d{1,20})", re.MULTILINE)

log = structlog.get_logger()


@dataclass(frozen=True)
class Identity:
    name: str
    email: str


class Mirror:
    """A bare repository that runs and processes may share. A `rev` is a commit or a tree.

    A command that finds damage repairs it, refetches what this object has fetched, and continues.
    It raises MirrorDamaged if that does not restore everything.
    """

    def __init__(self, path: Path) -> None:
        self.path = path.absolute()
        self.git: Git = repair.RepairingGit(self.path, is_bare=True, rebuild=self._rebuild)
        self._plain_git = Git(self.path, is_bare=True)
        self._fetched: dict[str, Callable[[], Awaitable[object]]] = {}
        """A callback to refetch each commit that was fetched."""
        self._made: set[str] = set()
        self._trees: dict[str, str] = {}
        self._answers: dict[object, bytes] = {}
        """The output of recent queries, least recently used first."""

    @classmethod
    async def open(cls, path: Path) -> Self:
        mirror = cls(path)
        with writing_in(path):
            await asyncio.to_thread(repair.restore_layout, mirror.path)
            await asyncio.to_thread((path / "locks" / "init").touch)  # mtime is the last use
        return mirror

    @asynccontextmanager
    async def lock(self, name: str) -> AsyncIterator[None]:
        """Hold a named lock shared by this mirror's users. A frozen process loses the lock."""
        async with AsyncExitStack() as stack:
            with writing_in(self.path):
                await asyncio.to_thread((self.path / "locks").mkdir, parents=True, exist_ok=True)
                await stack.enter_async_context(leased(self.path / "locks" / name))
            yield

    @contextmanager
    def scratch(self) -> Iterator[str]:
        with writing_in(self.path):
            self.path.mkdir(parents=True, exist_ok=True)
            folder = TemporaryDirectory(prefix="scratch-", dir=self.path)
        with needing_space(self.path), folder as name:
            yield name

    async def fetch(self, remote: Remote, rev: str) -> str:
        """Fetch `rev` and return its commit. `rev` is a ref, or any revision of a local path."""
        commit = await self._fetch_with_retries(remote, partial(self._fetch, remote, rev))
        self._fetched[commit] = partial(self._fetch, remote, commit)
        return commit

    async def ensure(self, remote: Remote, *commits: str | None) -> None:
        """Fetch any of these commits that the mirror lacks, as can happen after a rebuild."""
        for commit in filter(None, commits):
            if not await repair.has_all(self._plain_git, [commit]):
                await self.fetch(remote, commit)
            self._fetched[commit] = partial(self._fetch, remote, commit)

    async def fetch_commit(self, remote: Remote, commit: str) -> None:
        """Fetch a commit without its history, unless that has been done before."""
        fetch = partial(self._fetch_commit, remote, commit)
        await self._fetch_with_retries(remote, fetch)
        self._fetched[commit] = fetch

    async def _fetch(self, remote: Remote, rev: str) -> str:
        ref = f"refs/fetched/{hashlib.sha256(os.fsencode(rev)).hexdigest()}"
        async with self._fetch_lock() as git:
            # A source that was shallow last time may have more history by now.
            depth = "--unshallow" if await self.shallow_commits() else "--update-shallow"
            await transport.fetch(git, remote, rev, ref, depth)
            return (await git("rev-parse", "--verify", f"{ref}^{{commit}}")).text

    async def _fetch_commit(self, remote: Remote, commit: str) -> None:
        ref = f"refs/recorded/{commit}"
        async with self._fetch_lock() as git:
            if (await git.attempt("show-ref", "--verify", ref)).status:
                await transport.fetch_commit(git, remote, commit, ref)

    @asynccontextmanager
    async def _fetch_lock(self) -> AsyncIterator[Git]:
        """Hold the fetch lock. Yields a Git that never repairs, as repairs need this lock."""
        async with self.lock("fetch"):
            with writing_in(self.path):
                await asyncio.to_thread(repair.remove_leftovers, self.path)
            try:
                yield self._plain_git
            except DiskFull:
                await asyncio.to_thread(repair.remove_temp_files, self.path)
                raise

    async def _fetch_with_retries(self, remote: Remote, fetch: Callable[[], Awaitable[T]]) -> T:
        """Call `fetch`, retrying after outages and repairs. No lock is held between attempts."""

        async def attempt() -> T:
            try:
                return await fetch()
            except GitError as error:
                if not repair.suggests_damage(str(error)):
                    raise
            await self._rebuild()
            return await fetch()

        return await remote.retrying("fetch from", attempt)

    async def _rebuild(self) -> bool:
        """Repair any damage, and return whether something may still be missing."""
        needed = [*self._fetched, *self._made]
        self._answers.clear()
        async with self._fetch_lock() as git:
            was_damaged = await repair.repair(git)
        if not was_damaged and await repair.has_all(git, needed):
            return False
        for fetch in list(self._fetched.values()):
            try:
                await fetch()
            except ReprobotError as error:
                if error.is_transient:
                    raise
                log.warning("could not fetch again", mirror=str(self.path), error=str(error))
        return was_damaged or not await repair.has_all(git, needed)

    def record_created(self, object_id: str) -> str:
        """Record an object that was created here, so that its loss is detected as damage."""
        self._made.add(object_id)
        return object_id

    async def branches(self, remote: Remote, prefix: str) -> dict[str, str]:
        attempt = partial(transport.branches, self.git, remote, prefix)
        return await remote.retrying("list the branches of", attempt)

    async def push(
        self, remote: Remote, commit: str, branch: str, *, replacing: str | None = None
    ) -> None:
        """Push a commit to a branch, forcing only from `replacing`. Raises PushRefused."""
        sha = await self.commit_id(commit)
        may_have_arrived = False

        async def has_arrived() -> bool:
            """Return whether the branch is at the commit, or someone has built on it since."""
            tip = (await transport.branches(self.git, remote, branch)).get(branch)
            if tip in (sha, replacing, None):
                return tip == sha
            tip = await self._fetch(remote, f"refs/heads/{branch}")
            return await self.is_ancestor(sha, tip)

        async def attempt() -> None:
            nonlocal may_have_arrived
            try:
                await transport.push(self.git, remote, sha, branch, replacing)
            except (RemoteDown, PushRefused) as error:
                may_have_arrived |= isinstance(error, RemoteDown)
                if not (may_have_arrived and await has_arrived()):
                    raise

        await remote.retrying("push to", attempt)

    async def shallow_commits(self) -> frozenset[str]:
        """Return the commits whose parents the source did not have."""
        try:
            listed = await asyncio.to_thread((self.path / "shallow").read_bytes)
        except FileNotFoundError:
            return frozenset()
        return frozenset(listed.decode(errors="replace").split())

    async def merge_base(self, a: str, b: str) -> str:
        done = await self.git.attempt("merge-base", "--end-of-options", a, b)
        if done.status == 1:
            raise UsageError(
                f"{a[:12]} and {b[:12]} have no history in common. "
                "If the clone is shallow, run `git fetch --unshallow` in it."
            )
        if done.status:
            raise GitError(f"git merge-base failed: {readable(done.errors)}")
        return done.text

    async def is_ancestor(self, old: str, new: str) -> bool:
        return not (await self.git.attempt("merge-base", "--is-ancestor", old, new)).status

    async def commit_id(self, rev: str) -> str:
        done = await self.git("rev-parse", "--verify", "--end-of-options", f"{rev}^{{commit}}")
        return done.text

    async def tree(self, rev: str) -> str:
        if rev in self._trees:
            return self._trees[rev]
        done = await self.git.attempt(
            "rev-parse", "--verify", "--end-of-options", f"{rev}^{{tree}}"
        )
        if done.status:
            raise UsageError(f"Unknown revision `{readable(rev)}`: it has not been fetched.")
        if OBJECT_ID.fullmatch(rev):  # only ids are cached, as a ref may move
            self._trees[rev] = self._trees[done.text] = done.text
        return done.text

    async def query(self, *args: str, stdin: bytes = b"") -> bytes:
        """Return the output of a command that reads objects by id, and so always gives the same."""
        key = args, hashlib.sha256(stdin).digest()
        if (output := self._answers.pop(key, None)) is None:
            output = (await self.git(*args, stdin=stdin)).output
        # An object that is missing may yet arrive.
        if len(output) <= _REMEMBERED_BYTES // 2 and b" missing\n" not in output:
            self._answers[key] = output
            while sum(map(len, self._answers.values())) > _REMEMBERED_BYTES:
                del self._answers[next(iter(self._answers))]
        return output

    async def _query_trees(self, *options: str, revs: Sequence[str]) -> bytes:
        trees = [self._trees.get(rev, rev) for rev in revs]
        # Without `--`, diff-tree would take an id that is also a file's name to be ambiguous.
        command = *options, "--end-of-options", *trees, *(["--"] if trees[1:] else [])
        if all(map(OBJECT_ID.fullmatch, trees)):  # a ref may move
            return await self.query(*command)
        return (await self.git(*command)).output

    async def subjects(self, commit: str, n: int) -> list[str]:
        """Return the subject lines of the latest `n` non-merge commits, newest first."""
        options = ("-z", "--no-merges", "--format=%s", f"--max-count={n}", "--end-of-options")
        done = await self.git("log", *options, commit, "--")
        return done.output.decode(errors="replace").split("\0")[:-1]

    async def files(self, rev: str) -> dict[str, Entry]:
        rows = (record.split("\t", 1) for record in records(await self._listing(rev)))
        return {path: Entry(details[:6], details[-40:]) for details, path in rows}

    async def _listing(self, rev: str) -> bytes:
        return await self._query_trees("ls-tree", "-r", "-z", revs=[rev])

    async def read(self, rev: str, path: str) -> bytes | None:
        """Return a file's bytes or a symlink's target, or None if `path` is neither."""
        command = "cat-file", "blob", "--end-of-options", f"{rev}:{path}"
        done = await self._plain_git.attempt(*command)
        # git gives the same error for a missing path and for one whose tree has been lost.
        if done.status and os.fsencode(f"\t{path}\0") in await self._listing(await self.tree(rev)):
            done = await self.git.attempt(*command)
        return None if done.status else done.output

    async def blobs(self, shas: Iterable[str]) -> dict[str, bytes]:
        if not (request := as_lines(sorted(set(shas))).encode()):
            return {}
        return parse_batch(await self.query("cat-file", "--batch", stdin=request))

    async def texts(self, entries: Mapping[str, Entry], paths: Iterable[str]) -> dict[str, str]:
        """Return the decoded text of each of `paths` that is a regular file."""
        shas = {path: entries[path].sha for path in paths if entries[path].is_file}
        blobs = await self.blobs(shas.values())
        return {path: decode(blobs[sha]) for path, sha in shas.items()}

    async def sizes(self, shas: Iterable[str]) -> dict[str, int]:
        """Return the size in bytes of each of these blobs that the mirror has."""
        if not (request := as_lines(shas).encode()):
            return {}
        done = await self.git("cat-file", "--batch-check", "--buffer", stdin=request)
        rows = map(str.split, done.text.splitlines())
        return {row[0]: int(row[2]) for row in rows if row[1] == "blob"}

    async def changes(self, old: str, new: str) -> tuple[Change, ...]:
        listing = await self._query_trees("diff-tree", "-r", "-z", revs=[old, new])
        return parse_changes(records(listing))

    async def patch(self, old: str, new: str) -> bytes:
        options = ("-r", "--binary", "--full-index")
        return await self._query_trees("diff-tree", *options, revs=[old, new])

    async def store(self, data: bytes) -> str:
        return self.record_created(
            (await self.git("hash-object", "-w", "--stdin", stdin=data)).text
        )

    async def store_all(self, contents: Sequence[bytes]) -> None:
        stream = b"".join(b"blob\ndata %d\n%b\n" % (len(data), data) for data in contents)
        await self.git("fast-import", "--quiet", stdin=stream)
        self._made.update(map(blob_id, contents))

    async def with_entries(self, rev: str, entries: Mapping[str, Entry | None]) -> str:
        """Create a tree from `rev` with these entries set. None deletes a path."""
        if not entries:
            return await self.tree(rev)
        for path in entries:
            check_path(path)
        # Deletions go first, so that a file can take the place of a folder.
        ordered = sorted(entries.items(), key=lambda item: item[1] is not None)
        rows = ((path, entry or _ABSENT) for path, entry in ordered)
        listing = os.fsencode("".join(f"{e.mode} {e.sha}\t{path}\0" for path, e in rows))
        return await self._edit_tree(rev, ("update-index", "-z", "--index-info"), listing)

    async def with_patch(self, rev: str, patch: bytes) -> str:
        """Create a tree from `rev` and a patch, which may be untrusted. Raises BadChange."""
        if not patch:
            return await self.tree(rev)
        check_size(max(len(patch), sum(map(int, _UNPACKED_SIZE.findall(patch)))))
        return await self._edit_tree(rev, ("apply", "--cached", "--whitespace=nowarn"), patch)

    async def _edit_tree(self, rev: str, command: tuple[str, ...], stdin: bytes) -> str:
        with self.scratch() as folder:
            env = {"GIT_INDEX_FILE": f"{folder}/index"}
            await self.git("read-tree", "--end-of-options", rev, env=env)
            # A binary delta does not say how large its result is, so git is told where to stop.
            capped = env | {"GIT_ALLOC_LIMIT": str(4 * CHANGE_BYTES)}
            done = await self.git.attempt(*command, stdin=stdin, env=capped)
            if done.status or "Ignoring path" in done.errors:
                raise BadChange(f"git refused the change: {readable(done.errors)}")
            tree = (await self.git("write-tree", env=env)).text
        self._trees[tree] = tree
        return self.record_created(tree)

    async def commit(
        self,
        tree: str,
        parent: str | Sequence[str],
        message: str,
        author: Identity,
        when: datetime,
        *,
        committed: tuple[Identity, datetime] | None = None,
    ) -> str:
        """Create a commit and return its sha. The same inputs give the same sha.

        `committed` says who committed it and when, if not its author.
        """
        roles = {"AUTHOR": (author, when), "COMMITTER": committed or (author, when)}
        env: dict[str, str] = {}
        for role, (who, at) in roles.items():
            env |= {
                f"GIT_{role}_NAME": who.name,
                f"GIT_{role}_EMAIL": who.email,
                f"GIT_{role}_DATE": f"@{int(at.timestamp())} +0000",
            }
        text = f"{message.replace(chr(0), '').rstrip()}\n".encode(errors="replace")
        parents = [parent] if isinstance(parent, str) else parent
        args = ("commit-tree", *(w for p in parents for w in ("-p", p)), "--end-of-options", tree)
        return self.record_created((await self.git(*args, stdin=text, env=env)).text)


def remove_unused(folder: Path, unused: timedelta) -> None:
    """Delete the mirrors in `folder` that have not been opened within `unused`."""
    for mark in folder.glob("*.git/locks/init"):
        with suppress(OSError):
            if time.time() - mark.stat().st_mtime > unused.total_seconds():
                # Renamed first, so that nobody opens a half-deleted mirror.
                mark.parents[1].rename(folder / f"removed-{time.time_ns()}")
    for removed in folder.glob("removed-*"):
        shutil.rmtree(removed, ignore_errors=True)


def parse_batch(output: bytes) -> dict[str, bytes]:
    """Parse `git cat-file --batch` output into blobs, keyed by ids computed from their bytes."""
    header = re.compile(rb"[0-9a-f]{40} blob (\d{1,12})\n")
    blobs, position = {}, 0
    while match := header.match(output, position):
        data = output[match.end() : match.end() + int(match[1])]
        blobs[blob_id(data)] = data
        position = match.end() + len(data) + 1
    return blobs


def blob_id(data: bytes) -> str:
    return hashlib.sha1(b"blob %d\0%b" % (len(data), data), usedforsecurity=False).hexdigest()
