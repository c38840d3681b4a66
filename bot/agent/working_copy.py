"""The model's change in progress: capturing it, saving it to the journal and restoring it."""

from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager, suppress
from typing import Self

from bot.domain.events import WorkSaved
from bot.domain.run_view import RunView
from bot.git import BadChange
from bot.workspace import Capture, Checkout, Workspace
from bot.workspace.submodules import Submodules

MOST_UNTRACKED = 200

_Saved = tuple[str, tuple[str, ...]]
"""A tree, and the files in it that the model wrote but has not named."""


class WorkingCopy:
    """The model's checkout, and the state of it that the journal last saved."""

    def __init__(
        self, workspace: Workspace, checkout: Checkout, submodules: Submodules, saved: _Saved
    ) -> None:
        self.checkout = checkout
        self.submodules = submodules
        self._workspace = workspace
        self._journal = workspace.run_context.journal
        self._saved = saved
        self._last_checked: object = None

    @classmethod
    @asynccontextmanager
    async def open(cls, workspace: Workspace, first: bytes = b"") -> AsyncIterator[Self]:
        """Open the model's sandbox, with its files as last saved or else with the patch `first`."""
        mirror = workspace.mirror
        view = workspace.run_context.journal.view.completed
        if (sent := view.until_last_sent_back).events:
            # Rebuild the sent-back tree: it may still be offered, and this mirror may lack it.
            tree, unnamed = await _last_saved(workspace, sent)
            await mirror.with_entries(tree, dict.fromkeys(unnamed))
        saved = tree, unnamed = await _last_saved(workspace, view, first)
        if workspace.relocked:
            tree = await mirror.with_entries(tree, workspace.relocked)
        tracked = await mirror.with_entries(tree, dict.fromkeys(unnamed))
        async with workspace.checkout(tracked) as checkout:
            for path in unnamed:
                data = await mirror.read(tree, path)
                await checkout.sandbox.write(f"{checkout.root}/{path}", data or b"")
            await checkout.build()
            submodules = await Submodules.of(checkout)
            yield cls(workspace, checkout, submodules, saved)

    async def capture(self, new_files: Iterable[str] = ()) -> Capture:
        """Capture what a commit would hold: tracked files, and new ones that the model named."""
        return await self.checkout.capture(new_files, if_present=self._journal.view.named_files)

    async def tree(self) -> str:
        """Return the tree as the model sees it, including new files that commands created."""
        change = await self.capture()
        if 0 < len(change.untracked) <= MOST_UNTRACKED:
            with suppress(BadChange):  # a command's output may be too big, or gone by now
                return (await self.capture(change.untracked)).tree
        return (await self._with_written(change))[0]

    async def save(self) -> None:
        """Save the work to the journal for resuming, including new files not yet named."""
        view = self._journal.view
        state = self.checkout.stamp, len(view.edits), view.named_files
        if self.checkout.stamp and state == self._last_checked:
            return
        with suppress(BadChange):  # too big to save; the model is told when it submits
            tree, unnamed = await self._with_written(await self.capture())
            if (tree, unnamed) != self._saved:
                patch = await self._workspace.mirror.patch(self._workspace.base, tree)
                await self._journal.append(WorkSaved(patch=patch, unnamed=unnamed))
                self._saved = tree, unnamed
        self._last_checked = state

    async def _with_written(self, change: Capture) -> _Saved:
        written = {edit.path for edit in self._journal.view.edits}
        unnamed = tuple(sorted(written.intersection(change.untracked)))
        return (await self.capture(unnamed)).tree if unnamed else change.tree, unnamed


async def _last_saved(workspace: Workspace, view: RunView, first: bytes = b"") -> _Saved:
    """Rebuild the last saved tree in the mirror, and return it with its unnamed files."""
    saved = view.saved_work or WorkSaved(patch=first)
    return await workspace.mirror.with_patch(workspace.base, saved.patch), saved.unnamed
