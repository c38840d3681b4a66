"""Starting a job on someone else's pull request, which takes the place of the issue."""

from datetime import UTC, datetime

import structlog

from bot.domain import OtherPull, Task
from bot.errors import UsageError
from bot.github.api.pulls import Pulls
from bot.github.api.repository import Repo
from bot.github.client import read_until
from bot.github.models import PullRequest
from bot.github.reading.task import freeze
from bot.report.github import answers
from bot.service.context import Delivery
from bot.service.decide import has_active_run, latest_run
from bot.service.intake.admit import new_run
from bot.service.intake.config import read_label
from bot.service.intake.request import CommandRequest
from bot.service.jobs import JOBS
from bot.service.jobs.other_pull import OtherPullJob
from bot.service.publish.locked import why_locked
from bot.store import ItemKind, JobKind, Run

log = structlog.get_logger()


async def write_test(request: CommandRequest, runs: list[Run]) -> str | None:
    pull = await request.read_other_pull()
    if has_active_run(runs):
        return answers.ALREADY_RUNNING
    return why_not_as_asked(request, pull) or await _start(JobKind.TEST, request, pull)


async def instruct(request: CommandRequest, runs: list[Run]) -> str | None:
    """Pass an instruction to the work on this commit or, if there is none, start that work."""
    pulls, last = Pulls(request.delivery.repo), latest_run(runs)
    if last and not last.state.has_ended:
        return await request.to_inbox(ItemKind.INSTRUCTION, runs)
    pull = await request.read_other_pull()
    if last and last.pull and (await pulls.get(last.pull)).state == "open":
        first = next(run for run in runs if run.pull == last.pull)
        if first.other_pull and first.other_pull.head == pull.head.sha:
            return await request.to_inbox(ItemKind.INSTRUCTION, runs)
    return why_not_as_asked(request, pull) or await _start(JobKind.FINISH, request, pull)


async def backport(request: CommandRequest, runs: list[Run]) -> str | None:
    pulls, into = Pulls(request.delivery.repo), request.argument
    pull = await request.read_other_pull()
    if not pull.merged:
        return answers.BACKPORT_NEEDS_A_MERGE
    if into == pull.base.ref:
        return answers.already_merged_into(into)
    for run in runs:
        if run.job_kind is JobKind.BACKPORT and run.into == into:
            is_open = run.pull and (await pulls.get(run.pull)).state == "open"
            if is_open or not run.state.has_ended:
                return answers.already_backporting(into, run.pull)
    return await _start(JobKind.BACKPORT, request, pull, into)


def why_not_as_asked(request: CommandRequest, pull: PullRequest) -> str | None:
    """Return the reply if the pull request is closed, or is not at the commit the writer saw."""
    if pull.state == "closed":
        return answers.THEIRS_IS_MERGED if pull.merged else answers.THEIRS_IS_CLOSED
    has_moved = request.commit != pull.head.sha if request.commit else pull.pushed_since(request.at)
    return answers.head_has_moved(pull.head.sha) if has_moved else None


async def _start(
    kind: JobKind, request: CommandRequest, pull: PullRequest, into: str | None = None
) -> str | None:
    """Freeze the conversation, with the request as its last comment, and create a run."""
    delivery = request.delivery
    assert request.other_pull
    await request.acknowledge()
    task = await freeze(delivery.repo, request.other_pull, request.at or datetime.now(UTC))
    asked = {post.url for post in request.posts}
    comments = (*(post for post in task.comments if post.url not in asked), *request.posts)
    task = task.model_copy(update={"number": None, "comments": comments})
    await create_run(delivery, kind, pull, request.key, task, into)
    return None


async def as_other_pull(repo: Repo, pull: PullRequest) -> OtherPull:
    return OtherPull(
        number=pull.number,
        url=pull.html_url,
        author=pull.user.login,
        head=pull.head.sha,
        into=pull.base.ref,
        is_fork=not pull.head.repo or pull.head.repo.id != repo.id,  # a fork can be deleted
        merge_commit=await _merge_commit(repo, pull.number) if pull.merged else None,
    )


async def _merge_commit(repo: Repo, number: int) -> str:
    """Return the commit that merged a pull request. Newer API versions have it only in an event."""

    async def read() -> str | None:
        return next((e.commit_id for e in await repo.events(number) if e.event == "merged"), None)

    if not (commit := await read_until(read, bool)):
        raise UsageError("GitHub does not yet say which commit merged this pull request.")
    return commit


async def create_run(
    delivery: Delivery,
    kind: JobKind,
    pull: PullRequest,
    cause: str,
    task: Task,
    into: str | None = None,
) -> None:
    """Create a run that is bound to the pull request's head, unless this cause already has one."""
    repo, context = delivery.repo, delivery.context
    other = await as_other_pull(repo, pull)
    run = new_run(delivery, kind, pull.number, cause, await read_label(repo), into or other.into)
    run = run.model_copy(update={"other_pull": other})
    if await context.store.runs.find(id=run.id):
        return
    if pull.locked:
        run = run.model_copy(update={"stop": await why_locked(repo, pull.number, run.id)})
    job = JOBS[kind]
    assert isinstance(job, OtherPullJob)
    task = task.model_copy(update={"other_pull": other, "first_goal": job.first_goal})
    await context.create_run(run, await job.complete_task(repo, task, pull))
    log.info("admitted", run=run.id, repository=run.repository, issue=run.issue, purpose=kind.value)
