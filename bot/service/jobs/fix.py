"""The job of fixing an issue. intake/admit.py starts it; `Job.publish` opens its pull request."""

from bot.git import Mirror, Remote
from bot.service.jobs.job import Job
from bot.store import JobKind, Run


class Fix(Job):
    kind = JobKind.FIX
    title = "The fix"
    is_on_issue = True

    async def fetch(
        self, run: Run, mirror: Mirror, remote: Remote, into: str, tip: str
    ) -> tuple[str, str | None]:
        return tip, None
