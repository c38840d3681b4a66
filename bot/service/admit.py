"""Starting a run on an issue, and stopping one."""

import hashlib
from datetime import datetime

import structlog

from bot import report
from bot.config import DEFAULT_LABEL, PATHS, label_in
from bot.github.client import courtesy
from bot.github.edits import outsider_edited
from bot.github.models import Issue, IssueEvent
from bot.github.repository import Repo
from bot.github.task import freeze
from bot.github.webhooks import IssuesEvent
from bot.report import answers
from bot.service.context import Context
from bot.service.delivery import Delivery
from bot.store import Run

log = structlog.get_logger()


def run_id(repository_id: int, cause: str) -> str:
    """A run is keyed by what caused it, so nothing can cause two."""
    return hashlib.sha256(f"{repository_id}/{cause}".encode()).hexdigest()[:16]


def cause_of(labelling: IssueEvent) -> str:
    return f"label-{labelling.id}"


async def has_run(context: Context, repo: Repo, labelling: IssueEvent) -> bool:
    return bool(await context.store.runs.find(id=run_id(repo.id, cause_of(labelling))))


async def on_labelled(delivery: Delivery, event: IssuesEvent) -> None:
    repo, number = delivery.repo, event.issue.number
    label = await read_label(repo)
    if not event.concerns(label):
        return
    if await repo.role(event.sender) != "writer":
        log.info("refused: the sender has no write access", sender=event.sender.login)
        if not event.sender.is_bot:
            text = report.not_allowed(event.sender.login, label)
            await repo.comment_once(number, "not-allowed", text)
        return
    # A delivery can be late or repeated, so what counts is the labelling that GitHub has now.
    labelling = await _standing_labelling(repo, number, label)
    if not labelling or labelling.actor.login != event.sender.login:
        log.info("ignored: that labelling no longer stands")
        return
    if event.found_labelling is None or await _text_serves(delivery, event, labelling, label):
        await start(delivery, event.issue, cause_of(labelling), labelling.created_at, label)


async def _text_serves(
    delivery: Delivery, event: IssuesEvent, labelling: IssueEvent, label: str
) -> bool:
    """With the payload lost, later text serves only if no outsider has had a hand in it."""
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
    issue: Issue,
    cause: str,
    when: datetime,
    label: str,
    into: str | None = None,
) -> None:
    repo, context = delivery.repo, delivery.context
    run = Run(
        id=run_id(repo.id, cause),
        delivery=delivery.id,
        installation=delivery.event.installation.id,
        repository_id=repo.id,
        repository=delivery.event.repository.full_name,
        issue=issue.number,
        label=label,
        into=into,
        answers=(cause,),
    )
    if await context.store.runs.find(id=run.id):
        return
    with courtesy("react"):
        await repo.react(issue.number)
    await context.take_on(run, await freeze(repo, issue, when))
    log.info("admitted", run=run.id, repository=run.repository, issue=issue.number)


async def on_unlabelled(delivery: Delivery, event: IssuesEvent) -> None:
    """If the label is back by now, the run that it has started since is spared."""
    runs = await delivery.runs(event.issue.number)
    runs = [run for run in runs if run.purpose == "issue" and event.concerns(run.label)]
    if not runs:
        return
    standing = await _standing_labelling(delivery.repo, event.issue.number, runs[-1].label)
    spared = (cause_of(standing),) if standing else ()
    for run in runs:
        if run.answers != spared:
            await delivery.stop(run, f"{event.sender.login} removed the label.")


async def on_closed(delivery: Delivery, event: IssuesEvent) -> None:
    runs = await delivery.runs(event.issue.number)
    if runs and (await delivery.repo.issue(event.issue.number)).state == "closed":
        for run in runs:
            await delivery.stop(run, f"{event.sender.login} closed the issue.")


async def read_label(repo: Repo) -> str:
    for path in PATHS:
        if (data := await repo.file(path)) is not None:
            return label_in(data)
    return DEFAULT_LABEL


async def _standing_labelling(repo: Repo, number: int, label: str) -> IssueEvent | None:
    issue = await repo.issue(number)
    if issue.state != "open" or not issue.has_label(label):
        return None
    return next(reversed(await repo.labellings(number, label)), None)
