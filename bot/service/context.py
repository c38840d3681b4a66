"""What the service's code is given: its shared dependencies, and the delivery being handled."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from pathlib import Path

from bot.domain import Claim, Post, Task
from bot.domain.events import Assigned
from bot.git import Mirror
from bot.github.api.app import App
from bot.github.api.repository import Repo
from bot.github.models import Repository
from bot.github.webhooks import WebhookEvent
from bot.redaction import Redactor
from bot.run import RunServices
from bot.settings import Settings
from bot.store import (
    Database,
    InboxItem,
    ItemKind,
    JobKind,
    Journal,
    JournalConflict,
    Pull,
    Run,
    Store,
)


@dataclass(frozen=True)
class Context:
    app: App
    database: Database
    settings: Settings
    services_for: Callable[[str], RunServices]
    """Builds a run's services for a repository name, which may have its own sandbox template."""
    mirrors: Path
    redact: Redactor

    @cached_property
    def store(self) -> Store:
        return Store(self.database)

    def repository_of(self, run: Run) -> Repository:
        return Repository(id=run.repository_id, full_name=run.repository)

    async def repo_of(self, run: Run) -> Repo:
        return await self.app.repo(run.installation, self.repository_of(run))

    async def journal_of(self, run_id: str) -> Journal:
        return await Journal.open(self.database, run_id)

    async def mirror_of(self, repo: Repo) -> Mirror:
        return await Mirror.open(self.mirrors / f"github-{repo.id}.git")

    async def create_run(self, run: Run, task: Task) -> None:
        """Store a new run and its task. The task goes first, so no run is ever without one."""
        journal = await self.journal_of(run.id)
        if not journal.events:
            with suppress(JournalConflict):  # catching up may admit it at the same moment
                await journal.append(Assigned(task=task))
        copied = {"title": task.title, "is_unasked": task.is_unasked}
        await self.store.runs.add(run.model_copy(update=copied))


@dataclass(frozen=True)
class Delivery:
    """A webhook delivery that is being handled."""

    id: str
    event: WebhookEvent
    context: Context
    repo: Repo

    async def runs(self, issue: int) -> list[Run]:
        return await self.context.store.runs.find(repository_id=self.repo.id, issue=issue)

    async def stop(self, run: Run, why: str) -> bool:
        """Ask a run to stop, and return whether it was unfinished or waiting."""
        return not (await self.context.store.runs.request_stop(run, why)).finished

    async def add_to_inbox(
        self,
        key: str,
        kind: ItemKind | JobKind,
        issue: int,
        pull: Pull | None,
        *,
        posts: tuple[Post, ...] = (),
        at: datetime | None = None,
        claim: Claim | None = None,
        commit: str | None = None,
        meant_for_run: bool = False,
        not_before: datetime | None = None,
    ) -> None:
        """Add an item to the issue's inbox, unless one with this key exists."""
        item = InboxItem(
            id=f"{self.repo.id}/{key}",
            repository_id=self.repo.id,
            kind=kind,
            delivery=self.id,
            issue=issue,
            pull=pull.number if pull else None,
            posts=posts,
            at=at,
            claim=claim,
            commit=commit,
            meant_for_run=meant_for_run,
            not_before=not_before,
        )
        await self.context.store.inbox.add(item)
