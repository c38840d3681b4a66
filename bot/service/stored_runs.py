"""Naming the service's runs, and reading what is stored of them."""

import hashlib

from bot.domain import Task
from bot.github.api.repository import Repo
from bot.github.models import IssueEvent
from bot.service.context import Context
from bot.settings import Settings
from bot.store import DamagedJournal, Journal, Run


def run_id(repository_id: int, cause: str) -> str:
    """Derive a run's id from its cause, so that one cause never starts two runs."""
    return hashlib.sha256(f"{repository_id}/{cause}".encode()).hexdigest()[:16]


def cause_of(labelling: IssueEvent) -> str:
    return f"label-{labelling.id}"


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
