"""Reading what a run's page shows, from its record and its journal."""

from bot.domain import Outcome
from bot.redaction import Redactor
from bot.report.run_log.log import RunLog
from bot.report.run_log.surroundings import PullRun, Surroundings
from bot.service.context import Context
from bot.service.jobs import job_of
from bot.service.stored_runs import task_of
from bot.store import Journal, Run, RunState
from bot.store.running import RunningCommands


def log_of(run: Run, journal: Journal, redact: Redactor, github_url: str | None) -> RunLog:
    outcome = None
    if run.finished:
        outcome = journal.view.outcome
        if not outcome or outcome.kind != run.public_state:
            outcome = Outcome(kind="failed")  # the worker could not journal the failure
    home = github_url and f"{github_url}/{run.repository}"
    parts = task_of(journal), journal.events, outcome, redact
    return RunLog(run.id, *parts, run.repository, home, run.pull, start=run.head or run.base)


async def surroundings_of(context: Context, run: Run) -> Surroundings:
    """Read what a run's page shows beyond its journal."""
    runs = await context.store.runs.find(repository_id=run.repository_id, issue=run.issue)
    is_running = run.state is RunState.RUNNING
    commands = await RunningCommands(context.database, run.id).read() if is_running else []
    of_pull = (
        PullRun(r.id, r.key, job_of(r).title, r.public_state, r.created_at, r.head)
        for r in runs
        if run.pull and r.pull == run.pull
    )
    return Surroundings(run.public_state, is_running, tuple(commands), tuple(of_pull))
