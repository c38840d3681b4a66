"""The one comment that shows a run's progress and, at the end, its outcome."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from functools import partial

from bot import report
from bot.domain import Outcome
from bot.github.client.transport import GitHubError, NoAccess, best_effort
from bot.github.models import Comment
from bot.report.github import answers
from bot.service.access import stop_for_no_access
from bot.service.active_run import ActiveRun
from bot.service.context import Context
from bot.service.publish import outbox
from bot.store import Run

SECONDS_BETWEEN_EDITS = 1.0
WRITES_BETWEEN_EDITS = 10


def _key(run: Run) -> str:
    return f"status {run.id} {run.stint}"


async def post_queued(context: Context, run: Run) -> None:
    """Post the "Queued" comment, unless the run has started. The run later edits this comment."""
    async with context.database.lock(_key(run)):
        now = await context.store.runs.fresh(run)
        if now.noticed < run.stint:
            if not _is_quiet(run) and not now.stop:
                with best_effort("say that it is queued"):
                    repo = await context.repo_of(run)
                    await repo.comment_once(run.number, _key(run), answers.QUEUED)
            await context.store.runs.change(run, noticed=run.stint)


async def post_outcome(context: Context, run: Run, outcome: Outcome, text: str) -> None:
    """Put the outcome in the status comment. A question or approval request gets a new comment."""
    if _is_quiet(run) and outcome.kind != "failed":
        return
    key = _key(run)
    message = partial(outbox.compose, run.installation, context.repository_of(run), run.number)
    if outcome.kind != "waiting":
        await outbox.send(context, message(key, text, replaces=True, fallback_key=f"{key} end"))
        return
    # Until the question is posted, no comment can count as its answer.
    await context.store.runs.change(run, asked_at=None)
    await outbox.send(context, message(key, report.paused(outcome), replaces=True))
    # Only a new comment notifies anyone.
    await outbox.send(context, message(f"{key} end", text, asked_by=run.id))


def _is_quiet(run: Run) -> bool:
    """Check whether the run posts no status. A proof run uses the description and check run."""
    return run.purpose == "proof"


class Status:
    def __init__(self, active: ActiveRun) -> None:
        self._active = active
        self._repo = active.repo
        self._number = active.run.number
        self._key = _key(active.run)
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
        text = report.progress(
            active.task,
            active.journal.events,
            redact=active.run_context.redact,
            log_url=active.log_url,
        )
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
        journal = self._active.journal
        async with self._active.context.database.lock(self._key):
            await self._active.update_run(noticed=self._active.run.stint)
        changed, over = asyncio.Event(), asyncio.Event()
        journal.watch(lambda _: changed.set())
        pause = max(
            SECONDS_BETWEEN_EDITS, WRITES_BETWEEN_EDITS * self._repo.client.rate_limiter.interval
        )

        async def keep_up() -> None:
            while not (over.is_set() or _is_quiet(self._active.run)):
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
