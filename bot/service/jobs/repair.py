"""The job of repairing one of our pull requests when its CI fails."""

from datetime import timedelta

from bot.domain import Revision
from bot.github.api.checks import Checks
from bot.github.api.pulls import Pulls
from bot.report.github import answers
from bot.service.failed_checks import MOST_CHECKS_SHOWN, bases_of
from bot.service.jobs.job import Job, RoundRequest
from bot.store import JobKind

MOST_REPAIRS = 3
PENDING_CHECKS_WAIT = timedelta(minutes=5)
"""How long to wait for pending checks after one fails. Some stay pending until a person acts."""


def overdue_key(delivery_id: str, commit: str) -> str:
    """Return the key of the inbox item that repairs a commit even if checks are still pending."""
    return f"overdue-{delivery_id}-{commit}"


class Repair(Job):
    kind = JobKind.REPAIR
    title = "Repair of CI"

    async def start(self, request: RoundRequest) -> None:
        """Create a run to fix CI, once the head's checks are complete or overdue.

        Checks that also fail on the base are ignored. A failure after a bot's push, such as a
        formatter's, is still ours to repair. After a person's, they may be at work on the branch.
        """
        repo, pull, item, head = request.repo, request.pull, request.item, request.head
        key, checks = f"checks-{head}", Checks(repo)
        if any(key in run.causes for run in request.runs):
            return
        results = await checks.of(head)
        is_overdue = item.id.endswith(overdue_key(item.delivery, head))
        is_early = not is_overdue and any(check.pending for check in results)
        if is_early or not any(check.failed for check in results):
            return
        failures = await checks.failures(results, bases_of(pull, request.base))
        if not (failed := [check for check in failures if not check.fails_on_base]):
            return
        ours = pull.own_commits[-1] if pull.own_commits else request.base.sha
        if head not in pull.own_commits and not await Pulls(repo).only_bots_committed(ours, head):
            await repo.comment_once(pull.number, f"not-ours-{ours}", answers.NOT_OUR_COMMIT)
            return
        if sum(run.job_kind is self.kind for run in request.runs) >= MOST_REPAIRS:
            text = answers.no_more_repairs(MOST_REPAIRS)
            await repo.comment_once(pull.number, "no-more-repairs", text)
            return
        explained = tuple([await checks.explain(check) for check in failed[:MOST_CHECKS_SHOWN]])
        if not any(check.log for check in explained):
            await repo.comment_once(pull.number, key, answers.NOTHING_TO_REPAIR_FROM)
            return
        await self.create_run(request, Revision(checks=explained), (key,))
