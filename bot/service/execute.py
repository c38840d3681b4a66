"""Executing a run, from the end of its journal to its final comment on GitHub."""

from contextlib import suppress
from functools import partial

import structlog

from bot import report
from bot.domain import Ending, Outcome, Task
from bot.domain.events import AssistantTurn, CommandRan, Ended, Event, StageBegan
from bot.domain.run_view import RunView
from bot.errors import ReprobotError, UsageError, is_transient
from bot.git import Access
from bot.github.api.pulls import Pulls
from bot.github.client import brief_best_effort
from bot.github.reading.hidden import without_hidden
from bot.languages.detect import read_config
from bot.limits import TooLarge, check_repository
from bot.run import Source, run_task
from bot.run.outcome import conclude, failed, reason_for
from bot.service.active_run import ActiveRun, Stopped
from bot.service.context import Context
from bot.service.jobs import job_of
from bot.service.publish.branches import BaseRewritten, fetch_branch
from bot.service.publish.description import describe
from bot.service.publish.locked import why_locked
from bot.service.publish.pull_request import Publication
from bot.service.publish.status import Status, post_outcome, remove_status
from bot.service.stopping import require_still_wanted
from bot.service.stored_runs import task_of
from bot.service.strangers import stranger_of
from bot.service.unasked import require_allowed
from bot.service.workers.metrics import figures_of
from bot.service.workers.retry import require_few_crashes
from bot.store import DamagedJournal, JournalConflict, Run
from sandbox import SandboxError

log = structlog.get_logger()


async def execute_run(context: Context, run: Run, *, last_try: bool) -> None:
    """Execute and publish a run, and post its outcome. Raises transient faults until `last_try`."""
    active = await open_run(context, run, resumable=not last_try)
    journal = active.journal
    journal.watch(_log)
    async with Status(active).following():
        try:
            outcome, pull_url = await _run_and_publish(active)
        except Exception as error:
            if isinstance(error, JournalConflict) or (is_transient(error) and not last_try):
                raise
            outcome, pull_url = await _record_error(active, error), None
    text = report.ending(
        active.task,
        outcome,
        journal.events,
        redact=active.run_context.redact,
        pull_url=pull_url,
        opened=active.run.pull if active.job.is_on_issue else None,
        log_url=active.log_url,
        notes=await active.keep_notes(outcome),
    )
    if not pull_url and outcome.cost_usd and (pull := await active.pull()):
        with brief_best_effort("add the cost to the description"):
            await describe(context, active.repo, pull)
    is_said = active.has_ended_in_threads and await remove_status(active)
    await _finish(context, active.run, outcome, None if is_said else text, journal.view)
    log.info("finished", outcome=outcome.kind, cost_usd=outcome.cost_usd, pull=pull_url)


async def open_run(context: Context, run: Run, *, resumable: bool = False) -> ActiveRun:
    """Load a run's journal, its repository, and its task with the current notes and terms."""
    journal = await context.journal_of(run.id)
    notes = tuple((await context.store.notes.numbered(run.repository_id)).values())
    task = task_of(journal).model_copy(update={"notes": notes})
    run = await context.store.runs.fresh(run)
    repo = await context.repo_of(run)
    active = ActiveRun(context, run, job_of(run), task, repo, journal, resumable)
    if pull := await active.pull():
        terms = {
            "claim": pull.named_claim,
            "standing_claim": pull.claim,
            "acceptance": pull.acceptance,
        }
        active.task = task.model_copy(update=terms)
    return active


async def abandon(context: Context, run: Run, error: Exception) -> None:
    """Fail a run that `execute_run` could not end. Works without GitHub or a readable journal."""
    run = await context.store.runs.mark_announced(run)
    reason = reason_for(error, context.redact)
    outcome = Outcome(kind="failed", reason=reason, cost_usd=run.cost_usd)
    with suppress(DamagedJournal):
        journal = await context.journal_of(run.id)
        outcome = conclude(task_of(journal), Ending(reason=reason), None, journal.view)
        await journal.append(Ended(outcome=outcome))
    text = report.bare_ending(outcome, redact=context.redact, is_their_pull=bool(run.other_pull))
    await _finish(context, run, outcome, text, RunView(()))
    log.info("finished", outcome=outcome.kind, cost_usd=outcome.cost_usd, pull=None)


async def _finish(
    context: Context, run: Run, outcome: Outcome, text: str | None, view: RunView
) -> None:
    """Put any final comment in the outbox, and only then mark the run as finished."""
    if text:
        await post_outcome(context, run, outcome, text)
    await context.store.runs.finish(run, outcome)
    await context.store.ledger.add(figures_of(outcome, view))


async def _run_and_publish(active: ActiveRun) -> tuple[Outcome, str | None]:
    await active.require_no_stop()
    require_few_crashes(active.run)
    if active.task.too_large:
        raise TooLarge(active.task.too_large)
    publication = await active.unless_stopped(_fetch(active))
    outcome = active.journal.view.pending_outcome or await active.unless_stopped(
        _run(active, publication)
    )
    return await active.job.publish(publication, outcome)


async def _run(active: ActiveRun, publication: Publication) -> Outcome:
    """Run the task, after checking that it is still wanted, publishable and within budget."""
    if active.journal.view.has_begun:  # a worker may have died with it
        await active.services.provider.kill_all({"run": active.run.id})
    await require_still_wanted(active)
    run, job = active.run, active.job
    if active.task.is_unasked:
        await require_allowed(active.context, run, active.task)
    if not job.is_quiet and (why := await why_locked(active.repo, job.number(run), run.id)):
        raise Stopped(why)
    if job.pushes:
        await publication.require_possible()
    if job.needs_model:
        if active.task.goal != "backport":  # which calls the model only for conflicts
            await active.require_daily_budget()
        active.task = await _without_hidden(active)
    return await run_task(
        active.task, publication.source, active.services, active.run_context, active.import_messages
    )


async def _without_hidden(active: ActiveRun) -> Task:
    """Return the task without hidden comments, listed as left out unless the model has read it."""
    task = await without_hidden(active.repo, active.task, active.run.pull)
    was_read = active.journal.view.has_sent_task
    return task.model_copy(update={"left_out": active.task.left_out}) if was_read else task


async def _fetch(active: ActiveRun) -> Publication:
    """Fetch the run's branches. A run with saved work keeps the commits that it started from."""
    repo, run = active.repo, active.run
    mirror, remote = await active.context.mirror_of(repo), await repo.remote()
    details = await repo.details()
    check_repository(details.size * 1024)
    default = details.default_branch
    into = (await Pulls(repo).get(run.pull)).base.ref if run.pull else run.into or default
    trusted = await fetch_branch(mirror, remote, default)
    tip = trusted if into == default else await fetch_branch(mirror, remote, into)
    base, head = await active.job.fetch(run, mirror, remote, into, tip)
    if run.base and (active.journal.view.saved_work or active.journal.view.pending_outcome):
        base, head = run.base, run.head
        try:
            await mirror.ensure(remote, base, head)
        except UsageError:
            raise BaseRewritten("A commit that the run began at no longer exists.") from None
    stranger = await stranger_of(active.context, run, active.task)
    if stranger and not await mirror.is_ancestor(base, tip):  # set-up runs base with the network
        raise BaseRewritten(f"The commit that the run began at is not on `{into}`.")
    active.run = await active.context.store.runs.set_commits(run, base, head)
    settings = active.context.settings
    access = Access(
        secrets=settings.for_repository(run.repository).revealed(),
        remote=partial(active.context.app.remote_for_url, run.installation, repo),
        origin=remote.url,
    )
    name = f"github-{repo.id}"
    source = Source(name, mirror, base, trusted, head, access, settings.cache_bytes, stranger)
    return Publication(active, source, into, await read_config(mirror, trusted))


async def _record_error(active: ActiveRun, error: Exception) -> Outcome:
    if not isinstance(error, ReprobotError | SandboxError):
        log.exception("could not finish")
    journal = active.journal
    reason = reason_for(error, active.run_context.redact)
    reached = journal.view.pending_outcome
    if reached and reached.offers_change and reason.code != "stopped":
        outcome = failed(reached, error, active.run_context.redact)
    else:
        outcome = conclude(active.task, Ending(reason=reason), None, journal.view)
    await journal.append(Ended(outcome=outcome))
    return outcome


def _log(event: Event) -> None:
    match event:
        case StageBegan():
            log.info("stage began", stage=event.stage)
        case AssistantTurn():
            log.info("model replied", stop_reason=event.stop_reason, cost_usd=event.cost_usd)
        case CommandRan():
            log.info(
                "command ran",
                by=event.by,
                purpose=event.purpose,
                exit_code=event.exit_code,
                seconds=round(event.seconds, 2),
            )
