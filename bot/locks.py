"""A lock between tasks and processes, which the system frees if its holder dies."""

import asyncio
import fcntl
import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

_POLL = 0.05


@asynccontextmanager
async def locked(path: Path) -> AsyncIterator[None]:
    descriptor = os.open(path, os.O_CREAT | os.O_RDWR, 0o600)
    try:
        # Polled, since a thread that is blocked in flock cannot be cancelled.
        while not take(descriptor):  # noqa: ASYNC110
            await asyncio.sleep(_POLL)
        yield
    finally:
        os.close(descriptor)


def take(descriptor: int) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
