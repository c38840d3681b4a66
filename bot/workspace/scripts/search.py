"""Sandbox script (Python 3.9 or later) that exits with 3 at the first file holding a secret.

$SEARCH has `wanted` (each text, and its secret's name), `logs` (a folder in $HOME that no snapshot
keeps) and `elsewhere` (if set, the files under its `top` that changed `since` are searched too).
"""

from __future__ import annotations

import json
import os
import stat
import sys
from collections.abc import Iterator
from contextlib import suppress

FOUND = 3
CHUNK = 1 << 22
NOT_ON_DISK = ("/proc", "/sys", "/dev")


def walk(top: str, skipped: set[str], *, strict: bool) -> Iterator[str]:
    def unreadable(error: OSError) -> None:
        if strict and not isinstance(error, FileNotFoundError):
            raise error

    for parent, folders, files in os.walk(top, onerror=unreadable):
        folders[:] = [name for name in folders if os.path.join(parent, name) not in skipped]
        yield from (os.path.join(parent, name) for name in folders + files)


def pieces(path: str, overlap: int) -> Iterator[bytes]:
    yield os.fsencode(path)
    mode = os.lstat(path).st_mode
    if stat.S_ISLNK(mode):
        yield os.fsencode(os.readlink(path))
    elif stat.S_ISREG(mode):
        with open(path, "rb") as file:
            tail = b""
            while chunk := file.read(CHUNK):
                yield tail + chunk
                tail = chunk[-overlap:]


def examine(path: str, wanted: dict[bytes, str], home: str) -> None:
    for piece in pieces(path, max(map(len, wanted))):
        for text, name in wanted.items():
            if text in piece:
                shown = "~" + path[len(home) :] if path.startswith(f"{home}/") else path
                sys.stdout.buffer.write(os.fsencode(f"{name} is in `{shown}`"))
                sys.exit(FOUND)


def main() -> None:
    given, home = json.loads(os.environ["SEARCH"]), os.environ["HOME"]
    wanted = {text.encode(): name for text, name in given["wanted"].items()}
    for path in walk(home, {os.path.join(home, given["logs"])}, strict=True):
        with suppress(FileNotFoundError):
            examine(path, wanted, home)
    if elsewhere := given["elsewhere"]:
        for path in walk(elsewhere["top"], {home, *NOT_ON_DISK}, strict=False):
            with suppress(OSError):
                if os.lstat(path).st_ctime >= elsewhere["since"]:
                    examine(path, wanted, home)


if __name__ == "__main__":
    try:
        main()
    except OSError as error:
        sys.exit(f"`{error.filename}` cannot be read")
