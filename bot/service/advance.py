"""Taking a run from wherever its journal stands to its last word on GitHub."""

from datetime import UTC, datetime
from functools import partial

import structlog

from bot.domain import Ending, Outcome, Reason
from bot.errors import ReprobotError
from bot.events import Began, CommandRan, Ended, Event, Heard, Replied, StageBegan, WorkSaved
from bot.github.pulls import Pulls
from bot.github.transport import GitHubError
from bot.limits import TooLarge, check_repository
from bot.run import Source, run_task
from bot.run.outcome import conclude, failed, reason_for
from bot.service import notes
from bot.service.context import Context, task_of
from bot.service.job import Job
from bot.service.metrics import figures_of
from bot.service.patience import is_passing
from bot.service.publish import Publication, answer_threads
from bot.service.status import Status
from bot.store import Journal, JournalConflict, Run
from bot.workspace import Access, read_config

APPROVE_PUSH = Reason(code="approve_push", detail="")

log = structlog.get_logger()


async def advance(context: Context, run: Run, *, last_try: bool) -> None:
    """Raises what may pass with time, unless this is the last try."""
    journal = await context.journal_of(run.id)
    journal.watch(_log)
    known = tuple((await notes.numbered(context, run.repository_id)).values())
    task = task_of(journal).model_copy(update={"notes": known})
    job = Job(
        context, await context.store.runs.fresh(run), task, await context.repo_of(run), journal
    )

    async with Status(job).following() as status:
        try:
            outcome, pull_url = await _run_and_publish(job)
        except Exception as error:
            if isinstance(error, JournalConflict) or (is_passing(error) and not last_try):
                raise
            outcome, pull_url = await _end_with(job, error), None
    kept = {await notes.keep(context, run.repository_id, n): n for n in outcome.notes}
    try:
        await status.conclude(outcome, pull_url, kept)
    except GitHubError as error:  # the issue may have been deleted, which does not undo the run
        if error.may_pass and not last_try:
            raise
        log.warning("could not say how the run ended", error=str(error))
    await job.note(
        finished=True,
        finished_at=datetime.now(UTC),
        outcome=outcome.kind,
        reason=outcome.reason,
        cost_usd=outcome.cost_usd,
    )
    await context.ledger.add(figures_of(outcome, journal.events))
    log.info("finished", outcome=outcome.kind, cost_usd=outcome.cost_usd, pull=pull_url)


async def _run_and_publish(job: Job) -> tuple[Outcome, str | None]:
    if job.journal.last(Began):  # a worker may have died with it
        await job.means.provider.kill_all({"run": job.run.id})
    await job.require_no_stop()
    if job.task.too_large:
        raise TooLarge(job.task.too_large)
    source, into = await _fetch(job)
    outcome = _already_reached(job.journal)
    if not outcome:
        if job.run.purpose != "proof":
            await job.allowance.require()
        means = job.means
        outcome = await job.unless_stopped(
            run_task(job.task, source, means, job.journal, job.listen)
        )
    if outcome.kind == "answered":
        await answer_threads(job, outcome, None)
    if not outcome.offers_change:
        return outcome, None

    config = await read_config(source.mirror, source.trusted)
    if config.approve.push and outcome.work and not _push_is_approved(job.journal):
        held = outcome.model_copy(update={"kind": "waiting", "reason": APPROVE_PUSH})
        await job.journal.append(Ended(outcome=held))
        return held, None
    await job.require_no_stop()
    return await Publication(job, source, into, config).publish(outcome)


async def _fetch(job: Job) -> tuple[Source, str]:
    """Once a run has work, it keeps to the commits that it started from."""
    repo, run = job.repo, job.run
    mirror, remote = await job.context.mirror_of(repo), await repo.remote()
    details = await repo.details()
    check_repository(details.size * 1024)
    default = details.default_branch
    into = (await Pulls(repo).get(run.pull)).base.ref if run.pull else run.into or default
    trusted = await mirror.fetch(remote, f"refs/heads/{default}")
    base = trusted if into == default else await mirror.fetch(remote, f"refs/heads/{into}")
    head = None
    if run.purpose != "issue":
        head = await mirror.fetch(remote, f"refs/heads/{run.branch}")
        base = base if run.purpose == "update" else await mirror.merge_base(base, head)
    if run.base and (job.journal.last(WorkSaved) or _already_reached(job.journal)):
        base, head = run.base, run.head
    await job.note(base=base, head=head)
    settings = job.context.settings
    access = Access(
        secrets=settings.provisions(run.repository).revealed(),
        remote=partial(job.context.app.readable, run.installation, repo),
        origin=remote.url,
    )
    source = Source(f"github-{repo.id}", mirror, base, trusted, head, access, settings.cache_bytes)
    return source, into


def _already_reached(journal: Journal) -> Outcome | None:
    """The outcome that only remains to be published, after a restart or an approval."""
    for event in reversed(journal.events):
        if isinstance(event, Heard) and event.approval == APPROVE_PUSH:
            return next(e.outcome for e in reversed(journal.all(Ended)) if e.outcome.offers_change)
        if isinstance(event, Heard | Ended):
            return event.outcome if isinstance(event, Ended) else None
    return None


def _push_is_approved(journal: Journal) -> bool:
    heard = journal.last(Heard)
    return heard is not None and heard.approval == APPROVE_PUSH


async def _end_with(job: Job, error: Exception) -> Outcome:
    if not isinstance(error, ReprobotError):
        log.exception("could not finish")
    journal = job.journal
    reason = reason_for(error, journal.redact)
    reached = _already_reached(journal)
    if reached and reached.offers_change and reason.code != "stopped":
        outcome = failed(reached, error, journal.redact)
    else:
        outcome = conclude(job.task, Ending(reason=reason), None, journal.events)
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
