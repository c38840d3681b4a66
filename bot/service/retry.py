"""Repeating a delivery or a run whose own retries have run out. Both are safe to repeat."""

from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import TypeVar

from bot.errors import is_transient
from bot.github.transport import GitHubError
from bot.service.context import Context
from sandbox.retry import RetryPolicy

T = TypeVar("T")
Work = Callable[[bool], Awaitable[T]]
"""It is told whether this is its last try, after which it must end in words."""

TIMES_AS_LONG = 15
"""As a single request is retried for."""


async def with_retries(context: Context, work: Work[T], *, needs_github: bool = False) -> T:
    """Repeat the work while it meets transient faults, and make a last try at the deadline.

    Work that `needs_github` even to say that it failed first waits for an outage there to end.
    """
    base = context.settings.retry
    policy = replace(base, minutes=base.minutes * TIMES_AS_LONG, first_wait=1)
    for may_wait in (needs_github, False):
        try:
            return await policy.call(lambda: work(False), what="work", is_transient=is_transient)
        except Exception as error:
            if not is_transient(error):
                raise
            if not (may_wait and isinstance(error, GitHubError)):
                break
        await _until_github_answers(context, policy)
    return await work(True)


async def _until_github_answers(context: Context, policy: RetryPolicy) -> None:
    endless = replace(policy, minutes=float("inf"))
    await endless.call(context.app.registration, what="reach GitHub", is_transient=is_transient)
