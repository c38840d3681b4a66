"""The jobs that finish someone else's pull request, in one of ours on top of their commits."""

from bot.domain import Task
from bot.github.api.repository import Repo
from bot.github.models import PullRequest
from bot.service.failed_checks import read_failures, with_logs
from bot.service.jobs.other_pull import OtherPullJob
from bot.store import JobKind


class WriteTest(OtherPullJob):
    kind = JobKind.TEST
    title = "The missing test"
    first_goal = "test"


class Finish(OtherPullJob):
    kind = JobKind.FINISH
    title = "The requested change"
    first_goal = "finish"

    async def complete_task(self, repo: Repo, task: Task, pull: PullRequest) -> Task:
        """Attach the failed checks' logs to the instruction, which is the last comment."""
        failures = await read_failures(repo, pull.head.sha, {pull.base.sha})
        return task.model_copy(update={"comments": with_logs(task.comments, failures)})
