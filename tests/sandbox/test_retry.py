import asyncio
from unittest.mock import AsyncMock

import pytest
from structlog.testing import capture_logs

from sandbox.retry import NO_RETRY, RetryPolicy

pytestmark = pytest.mark.anyio

QUICK = RetryPolicy(first_wait=0.001, longest_wait=0.002)


def call(policy, attempt, **more):
    return policy.call(attempt, what="x", is_transient=lambda e: isinstance(e, OSError), **more)


async def test_a_transient_fault_is_retried_until_it_ends():
    assert await call(QUICK, AsyncMock(side_effect=[*[OSError()] * 20, "done"])) == "done"


@pytest.mark.parametrize(
    ("policy", "error"),
    [(QUICK, ValueError), (QUICK, asyncio.CancelledError), (NO_RETRY, OSError)],
)
async def test_anything_else_is_raised_at_once(policy, error):
    attempt = AsyncMock(side_effect=[error(), "done"])
    with pytest.raises(error):
        await call(policy, attempt)
    assert attempt.await_count == 1


async def test_the_last_error_is_raised_at_the_deadline():
    with pytest.raises(OSError, match="still down"):
        await call(RetryPolicy(0.0005, 0.001), AsyncMock(side_effect=OSError("still down")))


async def test_the_deadline_counts_from_the_first_failure():
    errors = [OSError()]

    async def long_work():
        if errors:
            await asyncio.sleep(0.05)
            raise errors.pop()
        return "done"

    assert await call(RetryPolicy(0.0005, 0.001), long_work) == "done"


async def test_a_wait_that_was_asked_for_may_pass_the_longest():
    with capture_logs() as logs:
        await call(QUICK, AsyncMock(side_effect=[OSError(), 1]), asked_wait=lambda _: 0.05)
    assert [each["seconds"] for each in logs] == [0.05]
