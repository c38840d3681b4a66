"""A worker's right to write, which lasts only while the other workers count it as alive.

A process that wakes from a freeze still has its tasks, but others may have adopted its runs. So
each transaction, request to GitHub and push first calls `require_lease`.
"""

import asyncio
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from bot.errors import ReprobotError

LONGEST_WAIT_SECONDS = 300.0
"""How long to wait for a renewal. Failing then frees a disk that the run's sandbox has filled."""
_POLL_SECONDS = 0.05


class LeaseLost(Exception):
    """Other workers have adopted this worker's runs."""

    is_transient = True


class LeaseExpired(ReprobotError):
    code = "database_error"
    is_transient = True


class Lease:
    """A worker's lease. It uses the wall clock, since no other advances while a machine sleeps."""

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._renewed_at = 0.0
        self._is_lost = False

    @property
    def is_valid(self) -> bool:
        return not self._is_lost and abs(time.time() - self._renewed_at) < self._seconds

    def renew(self, at: float) -> None:
        """Record a heartbeat that was stored. `at` is when it was sent."""
        self._renewed_at = at

    def lose(self) -> None:
        self._is_lost = True

    async def require(self) -> None:
        """Wait until the lease is valid. Raises LeaseLost, or LeaseExpired on a timeout."""
        deadline = time.monotonic() + LONGEST_WAIT_SECONDS
        while not self.is_valid:
            if self._is_lost:
                raise LeaseLost
            if time.monotonic() > deadline:
                raise LeaseExpired("The worker's heartbeats could not be stored.")
            await asyncio.sleep(_POLL_SECONDS)


_current: ContextVar[Lease | None] = ContextVar("lease", default=None)


@contextmanager
def using_lease(lease: Lease | None) -> Iterator[None]:
    """Make this block, and the tasks that it starts, depend on the lease."""
    previous = _current.set(lease)
    try:
        yield
    finally:
        _current.reset(previous)


async def require_lease() -> None:
    """Return once it is safe to write. Outside a worker that is at once.

    Raises LeaseLost or LeaseExpired.
    """
    if lease := _current.get():
        await lease.require()
