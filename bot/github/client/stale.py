"""Retrying stale reads, for when GitHub's API lags behind its webhooks."""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from datetime import datetime
from typing import TypeVar

from sandbox.retry import RetryPolicy

T = TypeVar("T")

RETRY = RetryPolicy(minutes=0.25, first_wait=0.5, longest_wait=3)


class _Stale(Exception):
    pass


async def read_until(read: Callable[[], Awaitable[T]], is_current: Callable[[T], object]) -> T:
    """Repeat a read until it is current, or return the last result after a timeout.

    The timeout is needed because what the webhook reported may have been undone or deleted.
    """
    reads: list[T] = []

    async def attempt() -> None:
        reads.append(await read())
        if not is_current(reads[-1]):
            raise _Stale

    with suppress(_Stale):
        await RETRY.call(attempt, what="a stale read", is_transient=lambda e: isinstance(e, _Stale))
    return reads[-1]


def is_later(one: datetime | None, other: datetime | None) -> bool:
    """Return whether both times are known, and the first is the later."""
    return bool(one and other and one > other)
