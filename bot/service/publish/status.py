"""The one comment that shows a run's progress and, at the end, its outcome."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from functools import partial

from bot import report
from bot.domain import Outcome
from bot.github.client import brief_best_effort
from bot.github.models import Comment
from bot.github.transport import GitHubError, NoAccess, best_effort
from bot.report.github import answers
from bot.service.active_run import ActiveRun
from bot.service.context import Context
from bot.service.decide import is_replaced
from bot.service.jobs import job_of
from bot.service.publish import outbox
from bot.service.publish.issue_status import status_key
from bot.service.stopping import stop_for_no_access
from bot.store import Run

SECONDS_BETWEEN_EDITS = 1.0
WRITES_BETWEEN_EDITS = 10


def _comment_key(run: Run) -> str:
    return f"status {run.job_kind.value}" if job_of(run).shares_comment else status_key(run)


async def _is_replaced(context: Context, run: Run) -> bool:
    if not job_of(run).shares_comment:  # which saves most runs the query
        return False
    runs = context.store.runs
    here = await runs.find(repository_id=run.repository_id, issue=run.issue)
    return is_replaced(await runs.fresh(run), here)


async def post_queued(context: Context, run: Run) -> None:
    """Post the "Queued" comment, unless the run has started. The run later edits this comment."""
    async with context.database.lock(status_key(run)):
        now = await context.store.runs.fresh(run)
        if now.announced_attempt < run.attempt:
            job = job_of(run)
            if not job.is_quiet and not now.stop:
                with best_effort("say that it is queued"):
                    repo = await context.repo_of(run)
                    await repo.comment_once(job.number(run), _comment_key(run), answers.QUEUED)
            await context.store.runs.mark_announced(run)


async def post_outcome(context: Context, run: Run, outcome: Outcome, text: str) -> None:
    """Put the outcome in the status comment. A question or approval request gets a new comment."""
    job = job_of(run)
    if (job.is_quiet and outcome.kind != "failed") or await _is_replaced(context, run):
        return
    key = status_key(run)
    place = run.installation, context.repository_of(run), job.number(run)
    send = partial(outbox.send, context, *place)
    text = await job.final_comment(context, run, outcome, text)
    if job.shares_comment:
        asked_by = run.id if outcome.kind == "waiting" else None
        await context.store.runs.set_asked_at(run, None)
        shared = _comment_key(run)
        await send(shared, text, replaces=True, fallback_key=f"{key} end", asked_by=asked_by)
        return
    if outcome.kind != "waiting":
        await send(key, text, replaces=True, fallback_key=f"{key} end")
        return
    # Until the question is posted, no comment can count as its answer.
    await context.store.runs.set_asked_at(run, None)
    await send(key, report.paused(outcome), replaces=True)
    # Only a new comment notifies anyone.
    await send(f"{key} end", text, asked_by=run.id)


async def remove_status(active: ActiveRun) -> bool:
    """Delete the status comment of a run that has ended elsewhere. Return whether it is gone."""
    with brief_best_effort("remove the status comment"):
        await active.repo.delete_comment(active.job.number(active.run), status_key(active.run))
        return True
    return False


class Status:
    def __init__(self, active: ActiveRun) -> None:
        self._active = active
        self._repo = active.repo
        self._number = active.job.number(active.run)
        self._key = _comment_key(active.run)
        self._comment: Comment | None = None
        self._shown = ""

    async def show(self, text: str) -> None:
        if text == self._shown:
            return
        if self._comment:
            try:
                await self._repo.edit_comment(self._comment, self._key, text)
            except GitHubError as error:
                if error.status != 404:
                    raise
                self._comment = None  # someone deleted it
        if not self._comment:
            self._comment = await self._repo.comment_once(self._number, self._key, text)
            if not self._comment.body.startswith(text):
                await self._repo.edit_comment(self._comment, self._key, text)
        self._shown = text

    async def _show_progress(self) -> bool:
        """Update the status comment. Return False if the rate limiter defers it to a later edit."""
        active = self._active
        if await _is_replaced(active.context, active.run):
            return True
        text = active.job.progress(active)
        if (
            self._comment
            and text != self._shown
            and not self._repo.client.rate_limiter.take_spare_write()
        ):
            return False
        with best_effort("show progress"):
            try:
                await self._repo.following_moves(lambda: self.show(text))
            except NoAccess as error:
                await stop_for_no_access(active.context, active.run, error)
        return True

    @asynccontextmanager
    async def following(self) -> AsyncIterator[None]:
        """Update the comment from the journal in the background, so GitHub never blocks the run."""
        active = self._active
        async with active.context.database.lock(status_key(active.run)):
            active.run = await active.context.store.runs.mark_announced(active.run)
        changed, over = asyncio.Event(), asyncio.Event()
        active.journal.watch(lambda _: changed.set())
        pause = max(
            SECONDS_BETWEEN_EDITS, WRITES_BETWEEN_EDITS * self._repo.client.rate_limiter.interval
        )

        async def keep_up() -> None:
            while not (over.is_set() or active.job.is_quiet):
                changed.clear()
                if not await self._show_progress():
                    changed.set()
                with suppress(TimeoutError):
                    await asyncio.wait_for(over.wait(), pause)
                await changed.wait()

        editor = asyncio.create_task(keep_up())
        try:
            yield
            # An edit in progress has to finish now, or it could overwrite the outcome.
            over.set()
            changed.set()
            await editor
        finally:
            editor.cancel()
