"""The `search` and `symbols` tools. They read a tree in the host's mirror."""

import difflib
import posixpath
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from typing import Annotated

import structlog
from pydantic import Field

from bot.agent.tools.toolbox import Answer, Refused
from bot.codemap import Index
from bot.codemap.lookup import about_file, about_name, snippets
from bot.git import BadChange, Mirror
from prompts import say

log = structlog.get_logger()

Words = Annotated[str, Field(max_length=1000, pattern=r"^[^\x00]*$")]


class Lookup:
    def __init__(self, mirror: Mirror, tree: Callable[[], Awaitable[str]], root: str = "") -> None:
        """Look in the tree that `tree` returns. `root` is the clone's path in the sandbox."""
        self._mirror = mirror
        self._tree = tree
        self._root = root
        self._latest: tuple[str, Index] | None = None

    async def search(self, query: Words) -> Answer:
        async with self._current_index() as (_, index):
            return Answer(await snippets(index, query) or say("nothing_found"))

    async def symbols(self, path: Words = "", name: Words = "") -> Answer:
        if not path and not name:
            raise Refused("path_or_name")
        async with self._current_index() as (tree, index):
            inside = self._relative_path(path)
            if name:
                if inside and not any(f"{each}/".startswith(f"{inside}/") for each in index.paths):
                    raise Refused("not_mapped", path=path, similar=_similar(inside, index))
                return Answer(await about_name(index, name, inside) or say("nothing_found"))
            data = await self._mirror.read(tree, inside) if inside else None
            if data is None:
                raise Refused("not_mapped", path=path, similar=_similar(inside, index))
            return Answer(await about_file(index, inside, data))

    @asynccontextmanager
    async def _current_index(self) -> AsyncIterator[tuple[str, Index]]:
        """Yield the current tree and its index.

        A code map error fails only this tool call. A lost sandbox is left for the run to handle.
        """
        try:
            tree = await self._tree()
        except BadChange as error:
            raise Refused("cannot_look_up", cause=error) from None
        try:
            if not self._latest or self._latest[0] != tree:
                self._latest = tree, await Index.of(self._mirror, tree)
            yield self._latest
        except Refused:
            raise
        except Exception as error:
            log.exception("a look-up failed")
            raise Refused("cannot_look_up", cause=error) from None

    def _relative_path(self, path: str) -> str:
        absolute = posixpath.normpath(posixpath.join(self._root or "/", path))
        return "" if absolute == self._root else absolute.removeprefix(f"{self._root}/")


def _similar(path: str, index: Index) -> list[str]:
    """Return the files in the folder `path`, or else the files with a similar name."""
    if inside := [each for each in index.paths if posixpath.dirname(each) == path]:
        return inside
    names = {posixpath.basename(each) for each in index.paths}
    close = difflib.get_close_matches(posixpath.basename(path), names, n=2, cutoff=0.8)
    return [each for name in close for each in index.paths if posixpath.basename(each) == name]
