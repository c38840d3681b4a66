"""The job of proving one of our pull requests again, as it stands.

Its result goes in the description and the check run.
"""

from bot.service.jobs.job import Job, RoundRequest
from bot.service.publish.description import describe
from bot.store import ItemKind, JobKind


class Prove(Job):
    kind = JobKind.PROVE
    title = "New proof"
    needs_model = False
    pushes = False
    is_quiet = True

    async def start(self, request: RoundRequest) -> None:
        """Create a run, unless a push has left the branch at the commit that is already proved."""
        if request.item.kind is ItemKind.PUSH and request.head == request.pull.head:
            await describe(request.context, request.repo, request.pull)
        else:
            await super().start(request)
