"""Naming the service's runs, and reading what is stored of them."""

import hashlib
from collections.abc import Sequence

from bot.domain import Outcome, Task
from bot.github.api.repository import Repo
from bot.github.models import IssueEvent
from bot.redaction import Redactor
from bot.report.run_log.log import RunLog
from bot.report.run_log.surroundings import PullRun, Surroundings
from bot.service.context import Context
from bot.settings import Settings
from bot.store import DamagedJournal, JobKind, Journal, Run, RunState
from bot.store.running import RunningCommands

_JOBS = {
    JobKind.FIX: "The fix",
    JobKind.REVISE: "Revision",
    JobKind.REPAIR: "Repair of CI",
    JobKind.UPDATE: "Merge of the base branch",
    JobKind.PROVE: "New proof",
    JobKind.CLAIM: "Proof of a named claim",
    JobKind.ACCEPT: "Proof with an acceptance",
    JobKind.REPRODUCE: "Reproduction",
    JobKind.TEST: "The missing test",
    JobKind.FINISH: "The requested change",
    JobKind.BACKPORT: "The backport",
}


def run_id(repository_id: int, cause: str) -> str:
    """Derive a run's id from its cause, so that one cause never starts two runs."""
    return hashlib.sha256(f"{repository_id}/{cause}".encode()).hexdigest()[:16]


def cause_of(labelling: IssueEvent) -> str:
    return f"label-{labelling.id}"


async def asked_for(context: Context, runs: Sequence[Run]) -> list[Run]:
    """Return the runs but for those of triage, which no writer asked for."""
    return [
        run
        for run in runs
        if run.job_kind is not JobKind.REPRODUCE
        or not task_of(await context.journal_of(run.id)).is_unasked
    ]


def task_of(journal: Journal) -> Task:
    if not (task := journal.view.task):
        raise DamagedJournal(journal.run_id)
    return task


async def rounds_of(
    context: Context, repo: Repo, issue: int, pull: int
) -> list[tuple[Run, Journal]]:
    """Return a pull request's runs with their journals, oldest first."""
    runs = await context.store.runs.find(repository_id=repo.id, issue=issue)
    return [(run, await context.journal_of(run.id)) for run in runs if run.pull == pull]


def log_url(settings: Settings, run: Run) -> str | None:
    """Return the link to show on GitHub, unless the operator has revoked it."""
    return None if run.link_revoked else page_url(settings, run)


def page_url(settings: Settings, run: Run) -> str | None:
    return f"{settings.public_url}/runs/{run.id}/{run.key}" if settings.public_url else None


def log_of(run: Run, journal: Journal, redact: Redactor, github_url: str | None) -> RunLog:
    outcome = None
    if run.finished:
        outcome = journal.view.outcome
        if (
            not outcome or outcome.kind != run.public_state
        ):  # the worker could not journal the failure
            outcome = Outcome(kind="failed")
    home = github_url and f"{github_url}/{run.repository}"
    parts = task_of(journal), journal.events, outcome, redact
    return RunLog(run.id, *parts, run.repository, home, run.pull, start=run.head or run.base)


async def surroundings_of(context: Context, run: Run) -> Surroundings:
    """Read what a run's page shows beyond its journal."""
    runs = await context.store.runs.find(repository_id=run.repository_id, issue=run.issue)
    is_running = run.state is RunState.RUNNING
    commands = await RunningCommands(context.database, run.id).read() if is_running else []
    of_pull = (
        PullRun(r.id, r.key, _JOBS.get(r.job_kind, "Run"), r.public_state, r.created_at, r.head)
        for r in runs
        if run.pull and r.pull == run.pull
    )
    return Surroundings(run.public_state, is_running, tuple(commands), tuple(of_pull))
