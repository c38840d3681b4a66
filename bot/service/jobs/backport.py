"""The job of taking a merged pull request to another branch. Only conflicts need the model."""

from bot.domain import Outcome
from bot.git import Mirror, Remote
from bot.service.jobs.other_pull import OtherPullJob, fetch_their_head
from bot.service.publish.pull_request import Publication
from bot.store import JobKind, Run

_CLEAN = "The cherry-pick had no conflicts, so no model was called."


class Backport(OtherPullJob):
    kind = JobKind.BACKPORT
    title = "The backport"
    first_goal = "backport"

    async def fetch(
        self, run: Run, mirror: Mirror, remote: Remote, into: str, tip: str
    ) -> tuple[str, str | None]:
        assert run.other_pull
        await fetch_their_head(run, mirror, remote)
        await mirror.ensure(remote, run.other_pull.merge_commit)
        return tip, None

    async def publish(
        self, publication: Publication, outcome: Outcome
    ) -> tuple[Outcome, str | None]:
        """Publish it under the original's title, whatever the model called its resolution."""
        if outcome.offers_change:
            title = f"{publication.active.task.title} (backport to {publication.into})"
            summary = outcome.summary or _CLEAN
            outcome = outcome.model_copy(update={"title": title, "summary": summary})
        return await super().publish(publication, outcome)
