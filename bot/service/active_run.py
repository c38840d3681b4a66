"""A run that a worker is executing, which a request to stop or the daily budget can cut short."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, TypeVar

from bot.agent.models.base import Model, ModelError, Reply
from bot.domain import Note, Outcome, Task
from bot.domain.events import Block, MaintainerMessage
from bot.errors import ReprobotError
from bot.github.api.repository import Repo
from bot.run import RunServices
from bot.service.context import Context
from bot.service.failed_checks import with_failure_logs
from bot.service.stored_runs import log_url
from bot.service.strangers import is_strangers
from bot.store import ItemKind, JobKind, Journal, Pull, Run, RunContext
from bot.store.unasked import UnaskedRuns

if TYPE_CHECKING:
    from bot.service.jobs.job import Job

T = TypeVar("T")
STOP_POLL_SECONDS = 1.0


class Stopped(ReprobotError):
    code = "stopped"


class DailyBudgetExceeded(ModelError):
    code = "budget_daily"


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
    has_ended_in_threads: bool = False
    """Whether its replies in review threads say all that a final comment would."""

    @cached_property
    def run_context(self) -> RunContext:
        return RunContext(self.context.database, self.journal, self.context.redact)

    @property
    def services(self) -> RunServices:
        """The run's services, with every model limited by the daily budget."""
        services = self.context.services_for(self.run.repository)
        limits = replace(services.limits, resumable=self.resumable)
        budgeted = partial(_BudgetedModel, require_budget=self.require_daily_budget)
        return replace(
            services,
            model=budgeted(services.model),
            reviewer=services.reviewer and budgeted(services.reviewer),
            stronger=services.stronger and budgeted(services.stronger),
            limits=limits,
            pages=None if is_strangers(self.task) else services.pages,
        )

    @property
    def log_url(self) -> str | None:
        return log_url(self.context.settings, self.run)

    async def pull(self) -> Pull | None:
        if not self.run.pull:
            return None
        pulls = self.context.store.pulls
        return await pulls.newest(repository_id=self.repo.id, number=self.run.pull)

    async def keep_notes(self, outcome: Outcome) -> dict[int, Note]:
        """Store the outcome's notes, unless they are stored already, and return them by number."""
        notes, redact = self.context.store.notes, self.context.redact
        return {await notes.keep(self.repo.id, note, redact): note for note in outcome.notes}

    async def import_messages(self) -> None:
        """Move writers' comments, instructions and claims from the inbox to this run's journal."""
        inbox = self.context.store.inbox
        # A claim for a pull request is a job of its own, since this run may publish nothing.
        kinds = (
            ItemKind.COMMENT,
            ItemKind.INSTRUCTION,
            *([] if self.run.pull else [JobKind.CLAIM]),
        )
        for item in await inbox.find(repository_id=self.repo.id, issue=self.run.issue, taken=False):
            if item.kind not in kinds or item.pull not in (None, self.run.pull):
                continue
            # What the model has read as background has yet to reach it as a request.
            known = self.journal.view.known_urls - {post.url for post in self.task.background}
            posts = tuple(post for post in item.posts if post.url not in known)
            if posts and item.kind is ItemKind.INSTRUCTION and (pull := await self.pull()):
                posts = await with_failure_logs(self.repo, pull, posts)
            if (posts or item.claim) and not self.journal.view.has_message(item.id):
                await self.journal.append(
                    MaintainerMessage(key=item.id, posts=posts, claim=item.claim)
                )
            await inbox.change(item, taken=True)

    async def require_daily_budget(self) -> None:
        """Raise DailyBudgetExceeded if today's budget, per repository or overall, is spent.

        Runs that no writer asked for may spend only a share of each, which leaves writers the rest.
        """
        midnight = datetime.now(UTC).replace(hour=0, minute=0, second=0, microsecond=0)
        ledger = self.context.store.ledger
        self._require_within(await ledger.spent_since(midnight))
        if self.task.is_unasked:
            today = await UnaskedRuns(self.context.database).today()
            spent = await ledger.spent_since(midnight, {self.run.id, *today.runs})
            share = self.context.settings.unasked_share
            self._require_within(spent, share, "runs that no maintainer asked for in ")

    def _require_within(
        self, spent: Mapping[int, float], share: float = 1, which: str = ""
    ) -> None:
        settings, spent_here = self.context.settings, spent.get(self.run.repository_id, 0)
        for whose, usd, limit in (
            ("this repository", spent_here, settings.daily_usd_per_repository),
            ("all repositories", sum(spent.values()), settings.daily_usd),
        ):
            if usd >= limit * share:
                raise DailyBudgetExceeded(
                    f"It is ${limit * share:.2f} for {which}{whose}, and resets at 00:00 UTC."
                )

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


class _BudgetedModel:
    """A model wrapper that checks the daily budget before each call."""

    def __init__(self, model: Model, require_budget: Callable[[], Awaitable[None]]) -> None:
        self.name = model.name
        self._model = model
        self._require_budget = require_budget
        self.retry = model.retry
        self.fallback: Model | None = model.fallback and _BudgetedModel(
            model.fallback, require_budget
        )

    async def reply(
        self, system: str, tools: Sequence[Block], messages: Sequence[Block], *, max_tokens: int
    ) -> Reply:
        await self._require_budget()
        return await self._model.reply(system, tools, messages, max_tokens=max_tokens)

    def affordable_tokens(self, usd: float, prompt_tokens: int, *, warm: bool = True) -> int:
        return self._model.affordable_tokens(usd, prompt_tokens, warm=warm)
