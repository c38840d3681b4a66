"""Downloading the log of a GitHub Actions job, and finding the part that explains a failure."""

import re

from bot.github.client import GitHubClient
from bot.github.transport import download

LARGEST_DOWNLOAD = 50_000_000
KEPT_BYTES = 1_000_000
_TIMESTAMP = re.compile(r"^\ufeff?\d{4}-\d\d-\d\dT[\d:.]+Z ", re.MULTILINE)


async def log_link(client: GitHubClient, repository_path: str, job: int) -> str:
    """Fetch the signed link to a job's log."""
    path = f"{repository_path}/actions/jobs/{job}/logs"
    return str((await client.request("GET", path, follow=False)).headers.get("location", ""))


async def download_tail(link: str, largest: float = LARGEST_DOWNLOAD) -> bytes:
    """Return the end of a log, reading no further than `largest` bytes. Raises httpx.HTTPError."""
    tail, size = b"", 0
    async with download(link) as chunks:
        async for chunk in chunks:
            tail, size = (tail + chunk)[-KEPT_BYTES:], size + len(chunk)
            if size > largest:
                break
    return tail


def failing_part(tail: bytes, limit: int) -> str:
    """Return the last `limit` characters up to the last error, without the clean-up after it."""
    log = _TIMESTAMP.sub("", tail.decode(errors="replace"))
    error = log.rfind("##[error]")
    end = log.find("\n", error) if error >= 0 else -1
    return (log[:end] if end >= 0 else log)[-limit:]
