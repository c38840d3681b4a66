"""The one comment that shows a run's progress and, at the end, its outcome."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from typing import Self

from bot.github.models import Comment
from bot.github.repository import Repo
from bot.github.transport import GitHubError, survivable
from bot.store import Journal, Run

SECONDS_BETWEEN_EDITS = 1.0


class Status:
    def __init__(self, repo: Repo, run: Run) -> None:
        self._repo = repo
        self._number = run.number
        self._key = f"status {run.id}"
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

    async def conclude(self, text: str) -> None:
        """The last word has to be said, in a new comment if the old one cannot be edited."""
        try:
            await self.show(text)
        except GitHubError:
            await self._repo.comment_once(self._number, f"{self._key} end", text)

    @asynccontextmanager
    async def following(self, journal: Journal, progress: Callable[[], str]) -> AsyncIterator[Self]:
        """Keep up with the journal in the background, so that GitHub never holds the run up."""
        changed, over = asyncio.Event(), asyncio.Event()
        journal.watch(lambda _: changed.set())

        async def keep_up() -> None:
            while not over.is_set():
                changed.clear()
                with survivable("show progress"):
                    await self.show(progress())
                with suppress(TimeoutError):
                    await asyncio.wait_for(over.wait(), SECONDS_BETWEEN_EDITS)
                await changed.wait()

        editor = asyncio.create_task(keep_up())
        try:
            yield self
            # An edit under way has to land now, or it could overwrite the outcome.
            over.set()
            changed.set()
            await editor
        finally:
            editor.cancel()
