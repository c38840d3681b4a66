"""Starting a run on an issue, and stopping one."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from typing import TypeVar

import structlog

from bot import report
from bot.domain import Claim
from bot.github.api.repository import Repo
from bot.github.client import brief_best_effort, is_later, read_until
from bot.github.models import Issue, IssueEvent, PullRequest
from bot.github.reading.edits import outsider_edited
from bot.github.reading.task import freeze
from bot.github.webhooks import IssuesEvent
from bot.report.github import answers
from bot.service.context import Context, Delivery
from bot.service.earlier_test import earlier_test
from bot.service.intake.claim_labels import with_labelled_claim
from bot.service.intake.config import read_label
from bot.service.jobs import job_of
from bot.service.publish.locked import why_locked
from bot.service.stored_runs import cause_of, run_id
from bot.service.unasked import refuse_unasked
from bot.store import JobKind, Run

Closable = TypeVar("Closable", Issue, PullRequest)

log = structlog.get_logger()


async def has_run(context: Context, repo: Repo, labelling: IssueEvent) -> bool:
    return bool(await context.store.runs.find(id=run_id(repo.id, cause_of(labelling))))


async def on_labelled(delivery: Delivery, event: IssuesEvent) -> None:
    """Start the job of the label that was added. An issue opened with both gets the fix."""
    repo, number = delivery.repo, event.issue.number
    jobs = jobs_by_label(await read_label(repo))
    label = next(filter(event.concerns, jobs), None)
    if not label:
        return
    if await repo.role(event.sender) != "writer":
        log.info("refused: the sender has no write access", sender=event.sender.login)
        if not event.sender.is_bot:
            text = report.not_allowed(event.sender.login, label)
            await repo.comment_once(number, "not-allowed", text)
        return
    if event.issue.state == "closed":
        await repo.comment_once(number, f"answer {delivery.id}", answers.ISSUE_IS_CLOSED)
        return
    # A delivery can be late or repeated, so what counts is the labelling that GitHub has now.
    now = await read_until(
        lambda: _read_labelling(repo, number, label),
        lambda now: now.is_by(event.sender.login) or now.is_after(event),
    )
    labelling = now.standing
    if not labelling or labelling.actor.login != event.sender.login:
        log.info("ignored: that labelling no longer stands")
        return
    if event.found_labelling is None or await _may_start_from_catch_up(
        delivery, event, labelling, label
    ):
        cause, when = cause_of(labelling), labelling.created_at
        await start(delivery, jobs[label], event.issue, cause, when, label)


async def _may_start_from_catch_up(
    delivery: Delivery, event: IssuesEvent, labelling: IssueEvent, label: str
) -> bool:
    """Check whether a labelling that catch-up found may start a run from the issue's current text.

    The original payload is lost, so the text is trusted only if no outsider has edited it since.
    """
    repo, number, cause = delivery.repo, event.issue.number, cause_of(labelling)
    if labelling.id != event.found_labelling or await has_run(delivery.context, repo, labelling):
        return False
    if await outsider_edited(repo, number, labelling.created_at):
        log.info("refused: an outsider has edited the issue since it was labelled")
        await repo.comment_once(number, f"edited {cause}", answers.edited_since_label(label))
        return False
    return True


async def start(
    delivery: Delivery,
    kind: JobKind,
    issue: Issue,
    cause: str,
    when: datetime,
    label: str,
    into: str | None = None,
    claim: Claim | None = None,
    *,
    is_unasked: bool = False,
) -> None:
    """Create a run on the issue as it stood at `when`, unless this cause already has one."""
    repo, context = delivery.repo, delivery.context
    run = new_run(delivery, kind, issue.number, cause, label, into)
    if await context.store.runs.find(id=run.id):
        return
    if is_unasked and (why := await refuse_unasked(context, repo.id, run.id, issue.user.login)):
        log.info("not triaged", issue=issue.number, why=why)
        return
    if issue.locked:
        run = run.model_copy(update={"stop": await why_locked(repo, issue.number, run.id)})
    if not run.stop:
        with brief_best_effort("react"):
            await repo.react(issue.number)
    runs = await delivery.runs(issue.number)
    for earlier in runs:
        if earlier.is_unasked and not is_unasked:
            await delivery.stop(earlier, "A maintainer asked for other work.")
    task = await freeze(repo, issue, when)
    if kind is JobKind.REPRODUCE:
        task = task.model_copy(update={"first_goal": "reproduce", "is_unasked": is_unasked})
    else:
        test = await earlier_test(context, runs)
        task = task.model_copy(update={"claim": claim, "earlier_test": test})
        task = task if claim else await with_labelled_claim(repo, issue, task)
    await context.create_run(run, task)
    log.info("admitted", run=run.id, repository=run.repository, issue=issue.number)


def new_run(
    delivery: Delivery, kind: JobKind, number: int, cause: str, label: str, into: str | None
) -> Run:
    """Build the record of the run that this cause starts on an issue or pull request."""
    return Run(
        id=run_id(delivery.repo.id, cause),
        delivery=delivery.id,
        installation=delivery.event.installation.id,
        repository_id=delivery.repo.id,
        repository=delivery.event.repository.full_name,
        issue=number,
        label=label,
        into=into,
        job_kind=kind,
        causes=(cause,),
    )


async def on_unlabelled(delivery: Delivery, event: IssuesEvent) -> None:
    """Stop the runs for the removed label, except one started by adding the label again since."""
    runs = await delivery.runs(event.issue.number)
    runs = [run for run in runs if job_of(run).is_on_issue and event.concerns(run.label)]
    if not runs:
        return
    now = await read_until(
        lambda: _read_labelling(delivery.repo, event.issue.number, runs[-1].label),
        lambda now: not now.issue.has_label(now.label) or now.is_after(event),
    )
    is_stale = is_later(event.issue.updated_at, now.issue.updated_at)
    spared = (cause_of(now.standing),) if now.standing and not is_stale else ()
    for run in runs:
        if run.causes != spared:
            await delivery.stop(run, f"{event.sender.login} removed the label.")


async def on_closed(delivery: Delivery, event: IssuesEvent) -> None:
    """Stop the issue's runs, unless it has been reopened since."""
    told = event.issue
    if not await delivery.runs(told.number):
        return
    _, is_closed = await confirm_closed(partial(delivery.repo.issue, told.number), told.updated_at)
    if is_closed:
        await stop_runs(delivery, event)


async def confirm_closed(
    read: Callable[[], Awaitable[Closable]], closed_at: datetime | None
) -> tuple[Closable, bool]:
    """Read what a delivery reports as closed. It still counts as closed if the read stays stale."""
    now = await read_until(
        read, lambda now: now.state == "closed" or is_later(now.updated_at, closed_at)
    )
    return now, now.state == "closed" or is_later(closed_at, now.updated_at)


async def stop_runs(delivery: Delivery, event: IssuesEvent) -> None:
    """Stop the runs of an issue that was closed, transferred or deleted."""
    for run in await delivery.runs(event.issue.number):
        await delivery.stop(run, f"{event.sender.login} {event.action} the issue.")


def jobs_by_label(label: str) -> dict[str, JobKind]:
    """Return the labels that start a job, given the config's `label`."""
    return {label: JobKind.FIX, f"{label}:reproduce": JobKind.REPRODUCE}


def label_for(kind: JobKind, label: str) -> str:
    """Return the label that starts this kind of job, and whose removal stops it."""
    return next(name for name, starts in jobs_by_label(label).items() if starts is kind)


@dataclass(frozen=True)
class _Labelling:
    """An issue, and the last event that added or removed a label. Either read may be stale."""

    issue: Issue
    label: str
    last: IssueEvent | None

    @property
    def standing(self) -> IssueEvent | None:
        """The event that added the label, if the issue is open and still has the label."""
        is_on = self.issue.state == "open" and self.issue.has_label(self.label)
        return self.last if is_on and self.last and self.last.applies(self.label) else None

    def is_by(self, login: str) -> bool:
        return self.standing is not None and self.standing.actor.login == login

    def is_after(self, event: IssuesEvent) -> bool:
        """Check whether the two reads agree and are newer than the event."""
        was_added = self.last is not None and self.last.applies(self.label)
        agree = was_added == self.issue.has_label(self.label)
        return agree and is_later(self.issue.updated_at, event.issue.updated_at)


async def _read_labelling(repo: Repo, number: int, label: str) -> _Labelling:
    issue = await repo.issue(number)
    events = await repo.events(number) if issue.has_label(label) else []
    changes = [event for event in events if event.applies(label) or event.removes(label)]
    return _Labelling(issue, label, changes[-1] if changes else None)
