"""Keeping one installation's requests within GitHub's limits."""

import asyncio
import time

SPARE_WRITES_AN_HOUR = 100
"""The hourly budget for optional writes. The rest of GitHub's 500 is for required ones."""
SPARE_WRITES_AT_ONCE = 20


class RateLimiter:
    def __init__(self, interval: float = 0) -> None:
        """Space writes `interval` seconds apart. At zero, only GitHub's refusals slow them."""
        self.interval = interval
        self._held_until = self._next_write = 0.0
        self._counted_at = time.monotonic()
        self._spare = float(SPARE_WRITES_AT_ONCE)
        self._writers = asyncio.Lock()

    @property
    def is_held(self) -> bool:
        return time.monotonic() < self._held_until

    @property
    def seconds_held(self) -> float:
        return max(self._held_until - time.monotonic(), 0)

    def hold(self, seconds: float) -> None:
        """Pause all requests for `seconds`. Sending more while rate limited risks a ban."""
        self._held_until = max(self._held_until, time.monotonic() + seconds)

    async def wait(self, *, to_write: bool) -> None:
        if not to_write:
            await self._sleep_until(0)
            return
        async with self._writers:
            await self._sleep_until(self._next_write)
            self._next_write = time.monotonic() + self.interval

    def take_spare_write(self) -> bool:
        """Take one optional write from the budget, and return whether there was room."""
        now = time.monotonic()
        earned = (now - self._counted_at) * SPARE_WRITES_AN_HOUR / 3600
        self._spare, self._counted_at = min(self._spare + earned, SPARE_WRITES_AT_ONCE), now
        if self.is_held or self._spare < 1:
            return False
        if self.interval:
            self._spare -= 1
        return True

    async def _sleep_until(self, moment: float) -> None:
        while (left := max(moment, self._held_until) - time.monotonic()) > 0:  # noqa: ASYNC110
            await asyncio.sleep(left)
