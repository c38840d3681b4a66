"""Taking a run from wherever its journal stands to its last word on GitHub."""

import structlog

from bot import report
from bot.domain import Outcome
from bot.errors import ReprobotError
from bot.events import CommandRan, Ended, Event, Replied, StageBegan
from bot.github.repository import Repo
from bot.run import Source, run_task
from bot.run.outcome import failed
from bot.service.context import Context
from bot.service.publish import publish
from bot.service.status import Status
from bot.store import Journal, JournalConflict, Run
from bot.workspace import Mirror

log = structlog.get_logger()


async def advance(context: Context, run_id: str) -> None:
    run = await context.runs.get(run_id)
    assert run
    repo = await context.repo_of(run)
    journal = await Journal.open(context.database, run.id, context.redact)
    journal.watch(_log)

    def progress() -> str:
        return report.progress(run.task, journal.events, redact=context.redact)

    async with Status(repo, run).following(journal, progress) as status:
        try:
            outcome, pull_url = await _run_and_publish(context, run, repo, journal)
        except JournalConflict:
            raise
        except Exception as error:
            outcome, pull_url = await _fail(journal, error), None
    await status.conclude(
        report.ending(
            run.task,
            outcome,
            journal.events,
            redact=context.redact,
            label=run.label,
            pull_url=pull_url,
        )
    )
    log.info("finished", outcome=outcome.kind, cost_usd=outcome.cost_usd, pull=pull_url)


async def _run_and_publish(
    context: Context, run: Run, repo: Repo, journal: Journal
) -> tuple[Outcome, str | None]:
    branch = (await repo.details()).default_branch
    mirror = await Mirror.open(context.mirrors / f"github-{repo.id}.git")
    tip = await mirror.fetch(await repo.remote(), f"refs/heads/{branch}")
    base = run.base or tip
    run = await context.runs.update(run, base=base)

    if ended := journal.last(Ended):
        outcome = ended.outcome
    else:
        source = Source(f"github-{repo.id}", mirror, base, trusted=tip)
        outcome = await run_task(run.task, source, context.means, journal)
    if not outcome.offers_change:
        return outcome, None
    outcome, pull = await publish(context, run, repo, mirror, journal, outcome, into=branch)
    return outcome, pull.html_url


async def _fail(journal: Journal, error: Exception) -> Outcome:
    if not isinstance(error, ReprobotError):
        log.exception("could not finish")
    ended = journal.last(Ended)
    outcome = failed(ended.outcome if ended else Outcome(kind="failed"), error, journal.redact)
    await journal.append(Ended(outcome=outcome))
    return outcome


def _log(event: Event) -> None:
    match event:
        case StageBegan():
            log.info("stage began", stage=event.stage)
        case Replied():
            log.info("model replied", stop_reason=event.stop_reason, cost_usd=event.cost_usd)
        case CommandRan():
            log.info(
                "command ran",
                by=event.by,
                purpose=event.purpose,
                exit_code=event.exit_code,
                seconds=round(event.seconds, 2),
            )
