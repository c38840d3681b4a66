"""Repeating a delivery or a run whose own retries have run out. Both are safe to repeat."""

from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import TypeVar

from bot.errors import is_transient
from sandbox.retry import RetryPolicy

T = TypeVar("T")
Work = Callable[[bool], Awaitable[T]]
"""It is told whether this is its last try, after which it must end in words."""

TIMES_AS_LONG = 15
"""As a single request is retried for, unless the caller gives the minutes."""


async def with_retries(requests: RetryPolicy, work: Work[T], minutes: float | None = None) -> T:
    """Repeat the work while it meets transient faults, and make a last try at the deadline."""
    policy = replace(requests, minutes=minutes or requests.minutes * TIMES_AS_LONG, first_wait=1)
    try:
        return await policy.call(lambda: work(False), what="work", is_transient=is_transient)
    except Exception as error:
        if not is_transient(error):
            raise
    return await work(True)
