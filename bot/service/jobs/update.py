"""The job of merging the base branch into one of our pull requests, and proving it again."""

from bot.domain import Revision
from bot.git import Mirror, Remote
from bot.service.jobs.job import Job, RoundRequest
from bot.service.publish.branches import fetch_branch
from bot.store import JobKind, Run


class Update(Job):
    kind = JobKind.UPDATE
    title = "Merge of the base branch"

    async def start(self, request: RoundRequest) -> None:
        await self.create_run(request, Revision(merge=request.base.ref))

    async def fetch(
        self, run: Run, mirror: Mirror, remote: Remote, into: str, tip: str
    ) -> tuple[str, str | None]:
        assert run.branch
        return tip, await fetch_branch(mirror, remote, run.branch)
