"""Downloading from GitHub's signed links. These requests carry no credentials."""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

import httpx

from bot.github.client.transport import certificates

TIMEOUT_SECONDS = 30
MOST_REDIRECTS = 3


@asynccontextmanager
async def download(
    url: str, may_follow: Callable[[str], bool] = lambda _: False
) -> AsyncIterator[AsyncIterator[bytes]]:
    """Stream a link. Raises httpx.HTTPError, also for a redirect that `may_follow` refuses."""
    async with httpx.AsyncClient(verify=certificates(), timeout=TIMEOUT_SECONDS) as client:
        for redirects_left in range(MOST_REDIRECTS, -1, -1):
            async with client.stream("GET", url) as response:
                onward = response.next_request
                if not (redirects_left and onward and may_follow(url := str(onward.url))):
                    response.raise_for_status()
                    yield response.aiter_bytes()
                    return
