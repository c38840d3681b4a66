"""The job of repairing one of our pull requests when its CI fails."""

from datetime import timedelta

from bot.domain import Revision
from bot.github.api.checks import Checks
from bot.report.github import answers
from bot.service.jobs.job import Job, RoundRequest
from bot.store import JobKind

MOST_REPAIRS = 3
MOST_CHECKS_SHOWN = 5
PENDING_CHECKS_WAIT = timedelta(minutes=5)
"""How long to wait for pending checks after one fails. Some stay pending until a person acts."""


def overdue_key(delivery_id: str, commit: str) -> str:
    """Return the key of the inbox item that repairs a commit even if checks are still pending."""
    return f"overdue-{delivery_id}-{commit}"


class Repair(Job):
    kind = JobKind.REPAIR

    async def start(self, request: RoundRequest) -> None:
        """Create a run to fix CI on our own commit, once its checks are complete or overdue.

        Checks that also fail on the base are ignored.
        """
        repo, pull, item, head = request.repo, request.pull, request.item, request.head
        key, checks = f"checks-{head}", Checks(repo)
        if head not in pull.own_commits or any(key in run.causes for run in request.runs):
            return
        results = await checks.of(head)
        is_overdue = item.id.endswith(overdue_key(item.delivery, head))
        is_early = not is_overdue and any(check.pending for check in results)
        if is_early or not any(check.failed for check in results):
            return
        commits = pull.outcome.commits
        bases = {request.base.sha, commits.base if commits else request.base.sha}
        inherited = {
            check.name for base in bases for check in await checks.of(base) if check.failed
        }
        failed = [check for check in results if check.failed and check.name not in inherited]
        if not failed:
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
