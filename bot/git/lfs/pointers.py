"""LFS pointers: the small files that git stores in place of large ones."""

import os
import posixpath
import re
from collections.abc import Mapping
from dataclasses import dataclass

from bot.git.entries import Entry, records
from bot.git.mirror import Mirror

_POINTER_BYTES = 1_024
_POINTER = re.compile(
    rb"version https://git-lfs\.github\.com/spec/v1\r?\n"
    rb"oid sha256:([0-9a-f]{64})\r?\nsize (\d{1,18})\s*"
)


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
