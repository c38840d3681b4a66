"""Clean-up that a cancellation must not cut short."""

import asyncio
from collections.abc import Awaitable
from typing import TypeVar

T = TypeVar("T")


async def await_uncancelled(work: Awaitable[T]) -> T:
    """Await `work` to completion, and only then re-raise any cancellation that came meanwhile."""
    task = asyncio.ensure_future(work)
    cancelled = None
    while not task.done():
        try:
            await asyncio.wait([task])
        except asyncio.CancelledError as error:
            cancelled = error
    if cancelled:
        if not task.cancelled():
            task.exception()  # or asyncio logs it as never retrieved
        raise cancelled
    return task.result()
