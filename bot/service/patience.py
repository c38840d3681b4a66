"""Waiting out what may pass. The service's work is safe to repeat, so a fault only delays it."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import TypeVar

import structlog
from sqlalchemy.exc import OperationalError

from bot.github.transport import GitHubError
from bot.store import JournalConflict
from bot.workspace import RemoteDown
from sandbox import SandboxLost

T = TypeVar("T")

PAUSES = (1, 2, 5, 15, 60, 300, 900, 3600, 3600)

log = structlog.get_logger()


class Interrupted(Exception):
    """The work was cancelled, though nobody had asked for it to stop."""


def is_passing(error: Exception) -> bool:
    if isinstance(error, GitHubError):
        return error.may_pass
    return isinstance(
        error, RemoteDown | SandboxLost | OperationalError | JournalConflict | Interrupted
    )


async def persistently(work: Callable[[bool], Awaitable[T]]) -> T | None:
    """`work` is told whether this is its last try. None if it never succeeded."""
    for pause in (*PAUSES, None):
        try:
            return await work(pause is None)
        except Exception as error:
            if not (pause and is_passing(error)):
                log.exception("gave up")
                break
            log.warning("waiting to try again", seconds=pause, error=repr(error))
            await asyncio.sleep(pause)
    return None
