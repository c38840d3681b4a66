"""Processing an issue's inbox, and choosing the run to execute next."""

import structlog

from bot.domain.events import MaintainerMessage
from bot.errors import ReprobotError, is_transient
from bot.github.api.pulls import Pulls
from bot.github.api.repository import Repo
from bot.github.reading.reviews import read_requests
from bot.github.reading.task import comments_before
from bot.report.github import answers
from bot.run.outcome import reason_for
from bot.service.context import Context
from bot.service.decide import Action, Decision, decide, explain, latest_reported, latest_run
from bot.service.failed_checks import with_failure_logs
from bot.service.intake.commands import is_instruction
from bot.service.jobs import JOBS, job_of
from bot.service.jobs.job import RoundRequest
from bot.service.publish import outbox
from bot.service.publish.ci_hold import release
from bot.service.stored_runs import task_of
from bot.store import InboxItem, ItemKind, JobKind, Pull, Run, RunState

_DEFERRING = (Action.DEFER, Action.RESUME_IF_ANSWERED)
"""Actions that leave the item in the inbox. A review may both answer and ask for more."""

log = structlog.get_logger()


async def process_inbox(
    context: Context, repository_id: int, issue: int, *, last_try: bool = False
) -> Run | None:
    """Act on the due inbox items, and return the oldest unfinished run, so that none overlap.

    A run that gives way to writers holds up nothing, and is returned only if there is no other.
    """
    store, here = context.store, {"repository_id": repository_id, "issue": issue}
    due = [item for item in await store.inbox.find(**here, taken=False) if item.is_due]
    for item in [*due, None]:  # the last pass finds a run that a label or the last item created
        every = await store.runs.find(**here)
        runs = [run for run in every if not _gives_way(run)]
        if unfinished := [run for run in runs if not run.finished]:
            return unfinished[0]
        if not item:
            break
        runs = [run for run in runs if item.pull in (None, run.pull)]
        last = latest_run(runs)
        action = decide(item, last, latest_reported(runs)) if last else Action.IGNORE
        if last and (answer := await _act_or_say_why_not(context, action, item, last, last_try)):
            key = f"{'deferred' if action in _DEFERRING else 'answer'} {item.id}"
            place = last.installation, context.repository_of(last), item.pull or item.issue
            await outbox.send(context, *place, key, answer)
        if action not in _DEFERRING:
            await store.inbox.change(item, taken=True)
    return next(filter(_gives_way, every), None)


def _gives_way(run: Run) -> bool:
    """Check for a run that is queued among strangers' runs, and will take no writer's message."""
    is_queued = run.is_unasked and run.state is RunState.QUEUED
    return is_queued and bool(run.stop or not job_of(run).needs_model)


async def _act_or_say_why_not(
    context: Context, action: Decision, item: InboxItem, last: Run, last_try: bool
) -> str | None:
    """Act on an inbox item, or return why not. One that fails must not block the rest."""
    try:
        why_not = await _act(context, action, item, last)
    except Exception as error:
        if is_transient(error) and not last_try:
            raise
        log.warning("could not act", item=item.id, exc_info=not isinstance(error, ReprobotError))
        return answers.could_not_act(reason_for(error, context.redact).detail)
    return why_not if item.is_command else None


async def _act(context: Context, action: Decision, item: InboxItem, last: Run) -> str | None:
    if action in (Action.IGNORE, Action.DEFER):
        return explain(item, last)
    repo = await context.repo_of(last)
    pull = last.pull and await context.store.pulls.newest(repository_id=repo.id, number=last.pull)
    now = await Pulls(repo).get(pull.number) if pull else None
    if now and now.state == "closed":
        return answers.PULL_REQUEST_IS_CLOSED
    if pull and item.commit and await repo.branch_head(pull.branch) not in (item.commit, None):
        return answers.check_is_outdated(item.commit)  # a run has pushed since the press
    if action is Action.RESUME:
        await _resume(context, repo, item, last, pull or None)
    elif not (pull and now):
        return answers.NO_PULL_REQUEST
    elif action is Action.RESUME_IF_ANSWERED:
        return None if await _resume_from_thread(context, repo, pull, last) else explain(item, last)
    elif action is Action.RELEASE_CI:
        await release(context, repo, pull, item)
    else:
        head = await repo.branch_head(pull.branch) or now.head.sha
        runs = await context.store.runs.find(repository_id=repo.id, issue=pull.issue)
        runs = [run for run in runs if run.pull == pull.number]
        request = RoundRequest(
            context, repo, item, pull, head, now.base, now.title, runs, last, is_instruction
        )
        if isinstance(action, JobKind):
            await JOBS[action].start(request)
        else:
            await job_of(last).redo(request)
    return None


async def _resume(
    context: Context, repo: Repo, item: InboxItem, run: Run, pull: Pull | None
) -> None:
    """Resume a run with the inbox item's posts and the earlier comments that it has not seen.

    A writer who resumes a run vouches for whatever else has been posted by then.
    """
    journal = await context.journal_of(run.id)
    if not journal.view.has_message(item.id):
        known = journal.view.known_urls | {post.url for post in item.posts}
        number = item.pull or item.issue
        posts = (*await comments_before(repo, number, item.posts[-1].url, known), *item.posts)
        if pull and item.kind is ItemKind.INSTRUCTION:
            posts = await with_failure_logs(repo, pull, posts)
        approval = run.reason if item.kind is ItemKind.APPROVE else None
        await journal.append(
            MaintainerMessage(key=item.id, posts=posts, approval=approval, claim=item.claim)
        )
    elif not journal.view.ends_with_message:
        return
    await context.store.runs.reopen(run)


async def _resume_from_thread(context: Context, repo: Repo, pull: Pull, run: Run) -> bool:
    """Resume a waiting run if a writer replied in one of its threads. Return whether one did."""
    journal = await context.journal_of(run.id)
    runs = await context.store.runs.find(repository_id=repo.id, issue=run.issue)
    answered = {key for each in runs for key in each.causes}
    own = {thread.id for thread in task_of(journal).threads}
    requests = await read_requests(repo, pull.number, answered, is_instruction, only=own)
    if not requests.threads:
        return False
    known = journal.view.known_urls
    if posts := [p for thread in requests.threads for p in thread.posts if p.url not in known]:
        await journal.append(MaintainerMessage(key=requests.keys[-1], posts=tuple(posts)))
    await context.store.runs.reopen_for_replies(run, requests.keys)
    return True
