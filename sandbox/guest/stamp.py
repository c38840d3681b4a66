"""Detection of file changes from metadata, without reading the files."""

import os
import time
import zlib

_SECOND = 10**9


def stamp(folder: str, paths: bytes) -> str:
    """Return a checksum of the files' metadata, or "" if an immediate change could go unnoticed."""
    root = os.fsencode(folder) + b"/"
    recent = time.time_ns() - 2 * _SECOND
    seen = []
    for path in paths.split(b"\0")[:-1]:
        try:
            found = os.lstat(root + path)
        except OSError:
            seen.append((0, 0, 0))
            continue
        # No program can set this time, but some file systems keep only whole seconds of it.
        if found.st_ctime_ns > recent and not found.st_ctime_ns % _SECOND:
            return ""
        seen.append((found.st_ctime_ns, found.st_size, found.st_ino))
    return f"{zlib.crc32(paths):x}-{zlib.crc32(repr(seen).encode()):x}"
