"""Locks between tasks and processes, which the system frees if their holder dies."""

import asyncio
import fcntl
import os
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path

import structlog

LEASE_SECONDS = 30.0
LOG_AFTER_SECONDS = 5.0
_POLL = 0.05

log = structlog.get_logger()


@asynccontextmanager
async def locked(path: Path) -> AsyncIterator[None]:
    descriptor = os.open(path, os.O_CREAT | os.O_RDWR, 0o600)
    try:
        # Polled, since a thread that is blocked in flock cannot be cancelled.
        while not try_lock(descriptor):  # noqa: ASYNC110
            await asyncio.sleep(_POLL)
        yield
    finally:
        os.close(descriptor)


@asynccontextmanager
async def leased(path: Path) -> AsyncIterator[None]:
    """Hold a lock that others take over if this process is frozen for LEASE_SECONDS.

    A holder that wakes is not told, so the work must be safe, if wasteful, to do twice at once.
    """
    descriptor = await _acquire(path)
    renewing = asyncio.create_task(_renew(descriptor))
    try:
        yield
    finally:
        renewing.cancel()
        os.close(descriptor)


async def _acquire(path: Path) -> int:
    """Return a descriptor that holds the lock. A takeover replaces the file."""
    began = renewed = time.monotonic()
    last_seen, is_logged = None, False
    while True:
        descriptor = os.open(path, os.O_CREAT | os.O_RDWR, 0o600)
        is_ours, found = try_lock(descriptor), os.fstat(descriptor)
        if is_ours and found.st_nlink:
            return descriptor
        os.close(descriptor)
        # The file's time is only watched for change, since the clock may be set at any moment.
        now, seen = time.monotonic(), (found.st_ino, found.st_mtime_ns)
        if seen != last_seen:
            last_seen, renewed = seen, now
        if not is_logged and now - began >= LOG_AFTER_SECONDS:
            log.info("waiting for a lock", path=str(path))
            is_logged = True
        if now - renewed > LEASE_SECONDS:
            log.warning("taking a lock from a frozen process", path=str(path))
            with suppress(FileNotFoundError):
                os.unlink(path)
            last_seen = None
        await asyncio.sleep(_POLL)


async def _renew(descriptor: int) -> None:
    while True:
        with suppress(OSError):
            os.utime(descriptor)
        await asyncio.sleep(LEASE_SECONDS / 10)


def try_lock(descriptor: int) -> bool:
    """Try to lock the file without blocking, and return whether that succeeded."""
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
