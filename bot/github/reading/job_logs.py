"""Fetching the logs of the GitHub Actions run or job that a post links."""

import asyncio
import math

import httpx

from bot.domain import Attachment, Frozen
from bot.github.api.actions import download_tail, failing_part, log_link
from bot.github.client import GitHubClient
from bot.github.models import Body
from bot.github.reading.links import CiLink
from bot.github.transport import GitHubError
from bot.github.webhooks import FAILED_CONCLUSIONS
from bot.limits import LeftOut
from bot.text import printable

LONGEST_EXCERPT = 4_000
DOWNLOAD_SECONDS = 30


class Job(Frozen):
    id: int
    name: str
    conclusion: str | None = None
    html_url: Body = ""


async def jobs_of(client: GitHubClient, link: CiLink) -> list[Job]:
    """Return the job that the link names, or else the failed jobs of its run."""
    path = f"/repos/{link.repository}/actions"
    if link.job:
        return [await client.get(Job, f"{path}/jobs/{link.job}")]
    jobs = await client.get_all(Job, f"{path}/runs/{link.run}/jobs", under="jobs")
    if failed := [job for job in jobs if job.conclusion in FAILED_CONCLUSIONS]:
        return failed
    raise LeftOut("none of its jobs has failed")


async def read_log(client: GitHubClient, repository: str, job: Job) -> Attachment:
    """Return the end of a job's log, with the part up to its last error as the excerpt."""
    path = f"/repos/{repository}"
    try:
        link = await log_link(client, path, job.id)
        async with asyncio.timeout(DOWNLOAD_SECONDS):
            tail = await download_tail(link, largest=math.inf)
    except GitHubError as error:
        if error.status not in (404, 410):
            raise
        raise LeftOut("it has expired, or the job has not finished") from None
    except (httpx.HTTPError, TimeoutError) as error:
        raise LeftOut(f"its download failed ({type(error).__name__})") from None
    end = failing_part(tail, LONGEST_EXCERPT)
    return Attachment(
        kind="ci_log",
        name=f"{job.name}.log",
        url=job.html_url or f"{path}/actions/jobs/{job.id}/logs",
        data=tail,
        is_linked=True,
        excerpt=printable(f"{job.name}: {job.conclusion}\n\n{end}"),
    )
