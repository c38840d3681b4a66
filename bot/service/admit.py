"""Whether a delivery starts a run."""

import hashlib

import structlog

from bot import report
from bot.config import DEFAULT_LABEL, PATHS, label_in
from bot.github.models import IssueEvent
from bot.github.repository import Repo
from bot.github.task import freeze
from bot.github.transport import survivable
from bot.github.webhooks import IssuesEvent
from bot.service.context import Context
from bot.store import Run

log = structlog.get_logger()


async def admit(context: Context, delivery: str, event: IssuesEvent) -> None:
    repo = await context.app.repo(event.installation.id, event.repository)
    number = event.issue.number
    label = await _label(repo)
    if not event.applied(label):
        return
    if await repo.role(event.sender) != "writer":
        log.info("refused: the sender has no write access", sender=event.sender.login)
        if not event.sender.is_bot:
            text = report.not_allowed(event.sender.login, label)
            await repo.comment_once(number, "not-allowed", text)
        return
    labelling = await _standing_labelling(repo, event, label)
    if not labelling:
        log.info("ignored: that labelling no longer stands")
        return

    run_id = hashlib.sha256(f"{repo.id}/{labelling.id}".encode()).hexdigest()[:16]
    if await context.runs.get(run_id):
        return
    with survivable("react"):
        await repo.react(number)
    run = Run(
        id=run_id,
        delivery=delivery,
        installation=event.installation.id,
        repository_id=repo.id,
        repository=event.repository.full_name,
        number=number,
        label=label,
        task=await freeze(repo, event.issue, labelling.created_at),
    )
    await context.runs.add(run)
    log.info("admitted", run=run_id, repository=run.repository, issue=number)


async def _label(repo: Repo) -> str:
    for path in PATHS:
        if (data := await repo.file(path)) is not None:
            return label_in(data)
    return DEFAULT_LABEL


async def _standing_labelling(repo: Repo, event: IssuesEvent, label: str) -> IssueEvent | None:
    """A delivery can be late or repeated, so what counts is the labelling that GitHub has now."""
    issue = await repo.issue(event.issue.number)
    if issue.state != "open" or not issue.has_label(label):
        return None
    labellings = await repo.labellings(issue.number, label)
    if labellings and labellings[-1].actor.login == event.sender.login:
        return labellings[-1]
    return None
