"""Support for testing a time limit on a machine of any speed."""

from contextlib import suppress


async def with_enough_time(check, seconds):
    """Await `check(seconds)`, and again with longer limits if it fails.

    It is for a limit that one thing must reach and another must not. A short one keeps the test
    quick, and a slow machine gets a longer one. What should hang must outlast 16 times `seconds`.
    """
    for limit in (seconds, 4 * seconds):
        with suppress(Exception):
            return await check(limit)
    return await check(16 * seconds)
