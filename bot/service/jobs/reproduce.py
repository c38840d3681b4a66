"""The job of only reproducing an issue. It ends in a comment and, with `triage`, in a label."""

from bot.domain import Outcome
from bot.github.transport import best_effort
from bot.service.jobs.fix import Fix
from bot.service.publish.pull_request import Publication
from bot.store import JobKind

REPRODUCED, ALREADY_FIXED, NEEDS_INFO = RESULT_LABELS = "reproduced", "already-fixed", "needs-info"


class Reproduce(Fix):
    kind = JobKind.REPRODUCE
    title = "Reproduction"
    pushes = False

    async def publish(
        self, publication: Publication, outcome: Outcome
    ) -> tuple[Outcome, str | None]:
        """Label the issue with the result, in place of an earlier run's, if the config triages."""
        repo, number = publication.active.repo, publication.active.run.issue
        if publication.config.triage and (label := result_label(outcome)):
            with best_effort("label the issue"):
                issue = await repo.issue(number)
                await repo.add_label(number, label)
                for other in filter(issue.has_label, RESULT_LABELS):
                    if other != label:
                        await repo.remove_label(number, other)
        return outcome, None


def result_label(outcome: Outcome) -> str | None:
    """Return the label for an outcome, or None if it says nothing about the report."""
    if outcome.reproduction:
        return ALREADY_FIXED if outcome.reproduction.fixed_since else REPRODUCED
    return NEEDS_INFO if outcome.reason and outcome.reason.code in ("gave_up", "question") else None
