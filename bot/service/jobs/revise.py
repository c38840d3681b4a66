"""The job of revising one of our pull requests, as a review or an instruction asks."""

from collections import Counter
from dataclasses import replace
from datetime import UTC, datetime

from bot.domain import Revision, Thread
from bot.github.reading.discussion import read_discussion
from bot.github.reading.reviews import ReviewRequests, read_requests
from bot.report.github import answers
from bot.service.failed_checks import bases_of, read_failures
from bot.service.jobs.job import Job, RoundRequest
from bot.service.stored_runs import task_of
from bot.store import JobKind

_LONG_AGO = datetime.min.replace(tzinfo=UTC)
"""The time of a request that has none, which then vouches for nobody's post."""


class Revise(Job):
    kind = JobKind.REVISE
    title = "Revision"

    async def start(self, request: RoundRequest) -> None:
        item = request.item
        if item.kind is JobKind.REVISE:
            await self._answer_reviews(request)
        else:  # a comment or an instruction in the main conversation
            thread = Thread(id=item.key, posts=item.posts)
            await self._revise(request, ReviewRequests((thread,), keys=(), at=item.at))

    async def _answer_reviews(self, request: RoundRequest) -> None:
        """Create a run for the review comments that no earlier round has answered, if any."""
        repo, number, item, last = request.repo, request.pull.number, request.item, request.last
        answered = {key for run in request.runs for key in run.causes}
        found = await read_requests(repo, number, answered, request.is_instruction)
        if item.posts and item.key.removesuffix("-look") not in {*answered, *found.keys}:
            await repo.comment_once(number, f"answer {item.id}", answers.REQUEST_IS_GONE)
        if not found.threads:
            return
        threads = {thread.id: thread for thread in found.threads}
        if last.outcome in ("failed", "stopped") and not last.stop:
            # `/agent retry` reaches only the newest round, so this one inherits the open threads.
            owed = task_of(await request.context.journal_of(last.id)).threads
            threads = {thread.id: thread for thread in owed} | threads
        await self._revise(request, replace(found, threads=tuple(threads.values())))

    async def _revise(self, request: RoundRequest, asked: ReviewRequests) -> None:
        """Create a run for the requests, with the rest of the discussion and any failed checks."""
        repo, pull = request.repo, request.pull
        said = await read_discussion(repo, pull.number, asked.threads, asked.at or _LONG_AGO)
        revision = Revision(
            threads=asked.threads,
            conversation=said.conversation,
            other_threads=said.open_threads,
            checks=await read_failures(repo, request.head, bases_of(pull, request.base)),
        )
        left_out = tuple((Counter(asked.left_out) | Counter(said.left_out)).elements())
        await self.create_run(request, revision, asked.keys, left_out)
