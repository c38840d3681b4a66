"""The reviewer's tools for looking at a change: reading it, and running it in its own sandbox."""

import posixpath
from contextlib import AsyncExitStack
from typing import Annotated

from pydantic import Field

from bot.agent.attachments import AttachmentWriter, attachments_of, path_of
from bot.agent.tool_context import ToolContext
from bot.agent.tools.files import Files, Path, Position, show
from bot.agent.tools.shell import Shell
from bot.agent.tools.toolbox import Answer, Refused
from bot.patterns import matches_command
from bot.text import decode
from bot.workspace import Checkout
from prompts import say

MOST_MATCHES = 100
HOME = "~"
"""How attachments' paths begin for the reviewer, whose sandbox may not exist yet."""


class Viewer:
    """Tools on one tree. Its sandbox starts when first needed, and nothing is taken out of it."""

    def __init__(
        self, context: ToolContext, tree: str, stack: AsyncExitStack, *, had_sandbox: bool
    ) -> None:
        """Make the tools. `stack` ends the sandbox, and `had_sandbox` means that one was lost."""
        self._context = context
        self._tree = tree
        self._stack = stack
        self._had_sandbox = had_sandbox
        self._checkout: Checkout | None = None
        self._attachments = attachments_of([*context.task.posts, *context.journal.view.later_posts])

    async def read(
        self, path: Path, start: Position = 1, end: int = 0, column: Position = 1
    ) -> Answer:
        for attachment in self._attachments:
            if path == path_of(attachment, HOME):
                return show(path, attachment.data, start, end, column)
        if self._checkout and posixpath.isabs(path):  # such as a long command's saved output
            return await Files(self._checkout).read(path, start, end, column)
        data = await self._context.mirror.read(self._tree, posixpath.normpath(path))
        if data is None:
            raise Refused("file_error", path=path, cause="No such file in the repository")
        return show(path, data, start, end, column)

    async def grep(self, text: Annotated[str, Field(min_length=2, pattern=r"^[^\n]+$")]) -> Answer:
        search = ("grep", "-I", "--line-number", "--fixed-strings", "-e", text, self._tree)
        rows = decode((await self._context.mirror.git.attempt(*search)).output).splitlines()
        shown = [row.removeprefix(f"{self._tree}:")[:240] for row in rows[:MOST_MATCHES]]
        return Answer(say("matches", shown=shown, total=len(rows)))

    async def bash(self, command: str, timeout: Annotated[float, Field(gt=0)] = 120) -> Answer:
        context, news = self._context, ""
        if matches_command(command, context.approve.commands):
            raise Refused("not_in_a_review")
        if not self._checkout:
            starting = context.workspace.checkout(self._tree)
            self._checkout = await self._stack.enter_async_context(starting)
            await AttachmentWriter(self._checkout.sandbox).write(self._attachments)
            failure = await self._checkout.build()
            news = say("review_sandbox", is_replaced=self._had_sandbox, failure=failure)
        answer = await Shell(self._checkout, context.approve, context.limits).bash(command, timeout)
        return Answer("\n\n".join(filter(None, [news, answer.text])), answer.failed)
