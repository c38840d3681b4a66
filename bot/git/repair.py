"""Detecting and repairing damage to a mirror.

The repair is made in place and removes only what is broken, since other runs have trees and commits
in the mirror that no fetch can restore.
"""

import asyncio
import hashlib
import re
import secrets
import shutil
import time
import zlib
from collections.abc import Awaitable, Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import structlog

from bot.git.entries import as_lines
from bot.git.process import DEADLINE, DiskFull, Git, GitError, GitResult, readable, writing_in

_FOLDERS = ("locks", "objects/info", "objects/pack", "refs")
_FILES = {
    "config": b"[core]\n\trepositoryformatversion = 0\n\tfilemode = true\n\tbare = true\n",
    "HEAD": b"ref: refs/heads/master\n",
}
_TEMP_FILES = ("objects/*/tmp_*", "fast_import_crash_*")
_ABANDONED_SECONDS = 3_600
_NEARLY_FULL_BYTES = 1 << 20
_CHUNK = 1 << 16

# git has too many wordings for damage to list, so this lists the everyday errors that are not.
# A false positive costs only a check of the mirror.
_POSSIBLE_DAMAGE = re.compile(
    r"(?:fatal|error|warning): (?!"
    r"unable to access|RPC failed|could not read Username|Authentication failed|\d{3}\b"
    r"|repository '.*' not found|failed to push some refs|the remote end hung up|redirecting to"
    r"|GH\d{3}|No names found|No tags can describe|patch failed|.*: patch does not apply"
    r"|-e option, |command line, )"
)
_MISSING = re.compile(rb" missing\n(?<=[0-9a-f]{40} missing\n)")

log = structlog.get_logger()


class MirrorDamaged(GitError):
    """The mirror lost objects that the run needs. Resuming from the journal recreates them."""

    is_transient = True


@dataclass(frozen=True)
class RepairingGit(Git):
    """A Git that calls `rebuild` and retries a command once if its output suggests damage."""

    rebuild: Callable[[], Awaitable[bool]] = field(kw_only=True)
    """A callback that repairs the mirror and returns whether anything may have been lost."""

    async def attempt(
        self,
        *args: str,
        stdin: bytes = b"",
        env: Mapping[str, str] | None = None,
        deadline: float = DEADLINE,
    ) -> GitResult:
        run = partial(super().attempt, *args, stdin=stdin, env=env, deadline=deadline)
        try:
            if not _is_suspect(args, done := await run()):
                return done
            is_lost = await self.rebuild()
            done = await run()
        except DiskFull:
            await asyncio.to_thread(remove_temp_files, self.folder)
            raise
        if is_lost and _is_suspect(args, done):
            raise MirrorDamaged(
                f"The mirror in {self.folder} was damaged, and has been rebuilt. Try again."
            )
        return done


def suggests_damage(errors: str) -> bool:
    return bool(_POSSIBLE_DAMAGE.search(errors))


def _is_suspect(args: tuple[str, ...], done: GitResult) -> bool:
    """Return whether a command's result suggests damage. Some commands succeed despite it."""
    lacks_object = args[0] == "cat-file" and bool(_MISSING.search(done.output))
    return done.status < 0 or lacks_object or suggests_damage(done.errors)


async def repair(git: Git) -> bool:
    """Remove whatever is broken, and return whether anything was. No fetch may be running."""
    path = git.folder
    with writing_in(path):
        # Some of git's errors on a full disk do not give the cause.
        if shutil.disk_usage(path).free < _NEARLY_FULL_BYTES:
            raise DiskFull(path)
        broken = await asyncio.to_thread(lambda: restore_layout(path) + _remove_corrupt(path))
        for pack in await asyncio.to_thread(_without_index, path):
            if (await git.attempt("index-pack", str(pack))).status:
                await asyncio.to_thread(pack.unlink, missing_ok=True)
            broken.append(pack.with_suffix(".idx"))
        # A ref tells a fetch that all of its history is here, so a fetch would never fill a gap.
        refs = await git.attempt("rev-list", "--objects", "--quiet", "--all")
        if refs.status and not _has_alternates(path):
            await asyncio.to_thread(_remove_refs, path)
            broken.append(path / "refs")
    if broken:
        names = [str(each.relative_to(path)) for each in broken[:10]]
        log.warning("repaired a mirror", mirror=str(path), broken=names, git=readable(refs.errors))
    return bool(broken)


async def has_all(git: Git, ids: Iterable[str]) -> bool:
    """Return whether these objects and all that they refer to exist. The refs are trusted."""
    listing = as_lines(ids).encode()
    options = ("--objects", "--quiet", "--stdin", "--not", "--all")
    return not (await git.attempt("rev-list", *options, stdin=listing)).status


def restore_layout(path: Path) -> list[Path]:
    """Make the folder a bare repository, and return the files that had to be written.

    Unlike `git init`, this works whatever those files hold, and needs no lock.
    """
    for name in _FOLDERS:
        (path / name).mkdir(parents=True, exist_ok=True)
    written = []
    for name, content in _FILES.items():
        with suppress(FileNotFoundError):
            if (path / name).read_bytes() == content:
                continue
        write_atomically(path / name, content)
        written.append(path / name)
    return written


def write_atomically(path: Path, data: bytes) -> None:
    draft = path.with_name(f"{path.name}.{secrets.token_hex(8)}")
    try:
        draft.write_bytes(data)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def remove_leftovers(path: Path) -> None:
    """Remove the lock files and old temporary files that a killed git left behind.

    No fetch may be running. Only a fetch takes git's locks.
    """
    for lock in [*path.glob("*.lock"), *path.glob("refs/**/*.lock")]:
        lock.unlink(missing_ok=True)
    remove_temp_files(path, _ABANDONED_SECONDS)


def remove_temp_files(path: Path, older_than: float = 0) -> None:
    """Remove half-written objects, which git leaves behind even when they have filled the disk."""
    for draft in [each for pattern in _TEMP_FILES for each in path.glob(pattern)]:
        with suppress(OSError):
            if not older_than or time.time() - draft.stat().st_mtime > older_than:
                draft.unlink()


def _remove_corrupt(path: Path) -> list[Path]:
    """Remove the files that do not match their checksums, and return them.

    `git fsck` would not do: it also fails on the harmless oddities that old histories have.
    """
    loose = path.glob(f"objects/??/{'[0-9a-f]' * 38}")
    packed = (each for kind in ("pack", "idx", "rev") for each in _packs(path, kind))
    corrupt = [each for each in loose if not _is_whole_object(each)]
    corrupt += [each for each in packed if not _ends_in_its_checksum(each)]
    for each in corrupt:
        each.unlink(missing_ok=True)
    return corrupt


def _is_whole_object(file: Path) -> bool:
    stream, digest = zlib.decompressobj(), hashlib.sha1(usedforsecurity=False)
    with suppress(zlib.error), file.open("rb") as source:
        while chunk := source.read(_CHUNK):
            digest.update(stream.decompress(chunk))
    is_complete = stream.eof and not stream.unused_data
    return is_complete and digest.hexdigest() == file.parent.name + file.name


def _ends_in_its_checksum(file: Path) -> bool:
    digest = hashlib.sha1(usedforsecurity=False)
    left = file.stat().st_size - digest.digest_size
    with file.open("rb") as source:
        while left > 0 and (chunk := source.read(min(left, _CHUNK))):
            digest.update(chunk)
            left -= len(chunk)
        return source.read() == digest.digest()


def _packs(path: Path, suffix: str) -> list[Path]:
    return list(path.glob(f"objects/pack/pack-*.{suffix}"))


def _without_index(path: Path) -> list[Path]:
    return [pack for pack in _packs(path, "pack") if not pack.with_suffix(".idx").exists()]


def _has_alternates(path: Path) -> bool:
    """Return whether the mirror reads another clone's objects, and so has its `shallow` file."""
    return (path / "objects/info/alternates").exists()


def _remove_refs(path: Path) -> None:
    """Remove all refs, and the `shallow` file, which also tells a fetch what is present."""
    for each in [path / "packed-refs", path / "shallow", *(path / "refs").iterdir()]:
        if each.is_dir():
            shutil.rmtree(each)
        else:
            each.unlink(missing_ok=True)
