"""A run that a worker is executing, with its task, repository and journal."""

import asyncio
from collections.abc import Coroutine
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar

from bot.domain import Task
from bot.domain.events import MaintainerMessage
from bot.errors import ReprobotError
from bot.github.api.repository import Repo
from bot.run import RunServices
from bot.service.context import Context
from bot.service.daily_budget import BudgetedModel, DailyBudget
from bot.service.stored_runs import log_url
from bot.store import ItemKind, Journal, Pull, Run, RunContext

if TYPE_CHECKING:
    from bot.service.jobs.job import Job

T = TypeVar("T")
STOP_POLL_SECONDS = 1.0


class Stopped(ReprobotError):
    code = "stopped"


@dataclass
class ActiveRun:
    context: Context
    run: Run
    job: "Job"
    task: Task
    repo: Repo
    journal: Journal
    resumable: bool = False
    """Whether the run will be retried after a transient fault."""

    @cached_property
    def run_context(self) -> RunContext:
        return RunContext(self.context.database, self.journal, self.context.redact)

    @property
    def services(self) -> RunServices:
        """The run's services, with the model limited by the daily budget."""
        services = self.context.services_for(self.run.repository)
        limits = replace(services.limits, resumable=self.resumable)
        return replace(
            services, model=BudgetedModel(services.model, self.daily_budget), limits=limits
        )

    @property
    def daily_budget(self) -> DailyBudget:
        return DailyBudget(self.context.ledger, self.context.settings, self.run.repository_id)

    @property
    def log_url(self) -> str | None:
        return log_url(self.context.settings, self.run)

    async def pull(self) -> Pull | None:
        if not self.run.pull:
            return None
        pulls = self.context.store.pulls
        return await pulls.newest(repository_id=self.repo.id, number=self.run.pull)

    async def import_messages(self) -> None:
        """Move writers' comments and instructions for this run from the inbox to the journal."""
        inbox = self.context.store.inbox
        for item in await inbox.find(repository_id=self.repo.id, issue=self.run.issue, taken=False):
            is_message = item.kind in (ItemKind.COMMENT, ItemKind.INSTRUCTION)
            if not is_message or item.pull not in (None, self.run.pull):
                continue
            known = self.journal.view.known_urls
            posts = tuple(post for post in item.posts if post.url not in known)
            if posts and not self.journal.view.has_message(item.id):
                await self.journal.append(MaintainerMessage(key=item.id, posts=posts))
            await inbox.change(item, taken=True)

    async def require_no_stop(self) -> None:
        if why := (await self.context.store.runs.fresh(self.run)).stop:
            raise Stopped(why)

    async def unless_stopped(self, work: Coroutine[Any, Any, T]) -> T:
        """Await the work, or cancel it and raise Stopped if the run is asked to stop.

        Cancelling kills its sandboxes, and Stopped is raised only once they are gone.
        """
        task = asyncio.create_task(work)
        try:
            while not task.done():
                await self.require_no_stop()
                await asyncio.wait([task], timeout=STOP_POLL_SECONDS)
            return task.result()
        finally:
            task.cancel()
            await asyncio.wait([task])
