"""Fetching what GitHub keeps behind signed links. No credential goes with these requests."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import cache
from ssl import SSLContext

import httpx

TIMEOUT_SECONDS = 30


@cache
def _certificates() -> SSLContext:
    return httpx.create_ssl_context()


@asynccontextmanager
async def download(url: str) -> AsyncIterator[AsyncIterator[bytes]]:
    """Raises httpx.HTTPError, also for a redirect, which could lead anywhere."""
    async with (
        httpx.AsyncClient(verify=_certificates(), timeout=TIMEOUT_SECONDS) as client,
        client.stream("GET", url) as response,
    ):
        response.raise_for_status()
        yield response.aiter_bytes()
