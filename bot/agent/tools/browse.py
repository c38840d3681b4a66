"""Tools that read a tree in the host's mirror. With no sandbox behind them, they cannot write."""

import posixpath
from typing import Annotated

from pydantic import Field

from bot.agent.tools.files import Path, Position, show
from bot.agent.tools.toolbox import Answer, Refused
from bot.git import Mirror
from bot.text import decode
from prompts import say

MOST_MATCHES = 100


class Browser:
    def __init__(self, mirror: Mirror, tree: str) -> None:
        self._mirror = mirror
        self._tree = tree

    async def read(
        self, path: Path, start: Position = 1, end: int = 0, column: Position = 1
    ) -> Answer:
        data = await self._mirror.read(self._tree, posixpath.normpath(path))
        if data is None:
            raise Refused("file_error", path=path, cause="No such file in the repository")
        return show(path, data, start, end, column)

    async def grep(self, text: Annotated[str, Field(min_length=2, pattern=r"^[^\n]+$")]) -> Answer:
        search = ("grep", "-I", "--line-number", "--fixed-strings", "-e", text, self._tree)
        rows = decode((await self._mirror.git.attempt(*search)).output).splitlines()
        shown = [row.removeprefix(f"{self._tree}:")[:240] for row in rows[:MOST_MATCHES]]
        return Answer(say("matches", shown=shown, total=len(rows)))
