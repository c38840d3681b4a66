"""The base of the jobs on someone else's pull request, which takes the place of the issue."""

from typing import ClassVar

from bot.domain import FirstGoal, Task
from bot.git import Mirror, Remote
from bot.github.api.repository import Repo
from bot.github.models import PullRequest
from bot.service.jobs.job import Job
from bot.service.publish.branches import fork_point
from bot.store import Run


class OtherPullJob(Job):
    """A job that intake/other_pulls.py starts. By default it builds on their commits."""

    is_on_issue = True
    first_goal: ClassVar[FirstGoal] = "fix"

    async def complete_task(self, repo: Repo, task: Task, pull: PullRequest) -> Task:
        """Return the frozen task with anything more that the job reads from GitHub."""
        return task

    async def fetch(
        self, run: Run, mirror: Mirror, remote: Remote, into: str, tip: str
    ) -> tuple[str, str | None]:
        head = await fetch_their_head(run, mirror, remote)
        return await fork_point(mirror, into, tip, head), head


async def fetch_their_head(run: Run, mirror: Mirror, remote: Remote) -> str:
    """Fetch the pull request, and return the commit to which the run is bound."""
    assert run.other_pull
    await mirror.fetch(remote, f"refs/pull/{run.other_pull.number}/head")
    await mirror.ensure(remote, run.other_pull.head)  # a forced push may have replaced it
    return run.other_pull.head
