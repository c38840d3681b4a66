"""Building a run's log and the URL of its page."""

from bot.domain import Outcome
from bot.redaction import Redactor
from bot.report.run_log.log import RunLog
from bot.service.context import task_of
from bot.settings import Settings
from bot.store import Journal, Run


def log_url(settings: Settings, run: Run) -> str | None:
    return f"{settings.public_url}/runs/{run.id}/{run.key}" if settings.public_url else None


def log_of(run: Run, journal: Journal, redact: Redactor, github_url: str | None) -> RunLog:
    outcome = None
    if run.finished:
        outcome = journal.view.outcome
        if not outcome or outcome.kind != run.state:  # the worker could not journal the failure
            outcome = Outcome(kind="failed")
    home = github_url and f"{github_url}/{run.repository}"
    parts = task_of(journal), journal.events, outcome, redact
    return RunLog(run.id, *parts, run.repository, home, run.pull)
