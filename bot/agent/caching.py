"""Keeping a conversation in the model's prompt cache while its tools run.

A proof often outlasts the cache's five minutes, and writing the prompt again costs 12 to 50 times
as much as reading it. A read renews the cache, so the last request is repeated for one token. The
one-hour cache would instead add 60% to every write, also in the many runs that never wait.
"""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress

import structlog

from bot.agent.conversation import Conversation
from bot.agent.models.base import ModelError, ModelUnavailable

MARGIN_SECONDS = 60
"""How many seconds before its expiry the cache is refreshed."""

log = structlog.get_logger()


@asynccontextmanager
async def keep_cached(
    conversation: Conversation, may_go_on: Callable[[], bool]
) -> AsyncIterator[None]:
    """Refresh the cache during the block, for as long as another reply may follow."""
    done = asyncio.Event()
    refreshing = asyncio.create_task(_refresh_until(done, conversation, may_go_on))
    try:
        yield
        done.set()
        # A refresh that is under way is paid for, so it may finish and be recorded.
        with suppress(TimeoutError):
            async with asyncio.timeout(MARGIN_SECONDS):
                await refreshing
    finally:
        refreshing.cancel()


async def _refresh_until(
    done: asyncio.Event, conversation: Conversation, may_go_on: Callable[[], bool]
) -> None:
    while True:
        with suppress(TimeoutError):
            async with asyncio.timeout(conversation.seconds_cached() - MARGIN_SECONDS):
                await done.wait()
        if done.is_set() or not (conversation.seconds_cached() and may_go_on()):
            return
        try:
            await conversation.refresh_cache()
        except (ModelError, ModelUnavailable) as error:
            log.warning("cache_refresh_failed", cause=str(error))
            return
