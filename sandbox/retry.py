"""The one policy for retrying transient faults.

It is in this package because both the providers and `bot` use it, and `sandbox` imports neither.
"""

import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import TypeVar

import structlog
from tenacity import AsyncRetrying, RetryCallState, retry_if_exception, wait_random_exponential

T = TypeVar("T")


@dataclass(frozen=True)
class RetryPolicy:
    """Exponential back-off with jitter, until a deadline."""

    minutes: float = 10.0
    """How long after the first failure to stop trying. Zero allows one attempt only."""
    first_wait: float = 0.25
    longest_wait: float = 30.0
    """The longest wait, in seconds like `first_wait`. It bounds how late recovery is seen."""

    async def call(
        self,
        attempt: Callable[[], Awaitable[T]],
        *,
        what: str,
        is_transient: Callable[[Exception], bool],
        asked_wait: Callable[[Exception], float | None] = lambda _: None,
    ) -> T:
        """Return the result of the first attempt that succeeds, or raise the last one's error.

        `what` names the work in the log. `asked_wait` gives the seconds that the other side asked
        for, as in Retry-After, which are waited even if they reach past the deadline.
        """
        back_off = wait_random_exponential(self.first_wait, self.longest_wait, min=self.first_wait)

        deadline: float | None = None

        def stop(_: RetryCallState) -> bool:
            nonlocal deadline
            now = time.monotonic()
            deadline = deadline or now + self.minutes * 60
            return now >= deadline

        def wait(state: RetryCallState) -> float:
            return max(back_off(state), asked_wait(_error_of(state)) or 0)

        def log(state: RetryCallState) -> None:
            seconds, error = round(state.upcoming_sleep, 2), repr(_error_of(state))
            structlog.get_logger().warning("retrying", what=what, seconds=seconds, error=error)

        async def once() -> T:
            return await attempt()

        retrying = AsyncRetrying(
            retry=retry_if_exception(lambda e: isinstance(e, Exception) and is_transient(e)),
            stop=stop,
            wait=wait,
            before_sleep=log,
            reraise=True,
        )
        return await retrying(once)


NO_RETRY = RetryPolicy(minutes=0)
"""A single attempt, for when a person is waiting for the error."""


def _error_of(state: RetryCallState) -> Exception:
    error = state.outcome.exception() if state.outcome else None
    assert isinstance(error, Exception)
    return error
