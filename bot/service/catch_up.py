"""Finding what happened on GitHub that no delivery told us of."""

from bot.service.context import Context
from bot.service.queue import Queue


async def catch_up(context: Context, queue: Queue) -> None:
    return None
