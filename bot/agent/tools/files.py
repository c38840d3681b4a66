"""The `read`, `edit` and `write` tools."""

import asyncio
import posixpath
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated

from pydantic import Field

from bot.agent.tools.textfile import TextFile, placeholder_in
from bot.agent.tools.toolbox import Answer, Refused
from bot.domain.events import FileEdited
from bot.languages.syntax import new_fault
from bot.text import clip
from bot.workspace import Checkout
from prompts import say

LARGEST_EDITABLE = 8_000_000
LONGEST_DIFF = 64_000
CONTEXT_LINES = 3

Path = Annotated[str, Field(pattern=r"^[^\x00]+$", max_length=4096)]
Position = Annotated[int, Field(ge=1)]


class Files:
    def __init__(self, checkout: Checkout) -> None:
        self._checkout = checkout
        self._journal = checkout.run_context.journal
        self._redact = checkout.run_context.redact

    async def read(
        self, path: Path, start: Position = 1, end: int = 0, column: Position = 1
    ) -> Answer:
        with _refusing_os_errors(path):
            data = await self._checkout.sandbox.read(self._absolute(path))
        return show(path, data, start, end, column)

    async def edit(self, path: Path, old: Annotated[str, Field(min_length=1)], new: str) -> Answer:
        if old == new:
            raise Refused("edit_changes_nothing")
        if line := placeholder_in(new, old):
            raise Refused("placeholder", line=line)
        with _refusing_os_errors(path):
            before = await self._load(path)
        spans = before.find(old)
        if not spans:
            raise Refused("passage_missing", path=path, nearest=before.nearest(old))
        lines = [before.line_at(span.start) for span in spans]
        if len(spans) > 1:
            raise Refused("passage_repeated", path=path, lines=lines)
        after = before.replace(spans[0], new)
        await self._save(path, before, after)
        last = lines[0] + min(new.count("\n"), 60) + CONTEXT_LINES
        around = after.page(max(lines[0] - CONTEXT_LINES, 1), last)
        return await _with_syntax_warning(
            say("edited", path=path, around=around), path, before, after
        )

    async def write(self, path: Path, content: str) -> Answer:
        with _refusing_os_errors(path):
            try:
                before = await self._load(path)
            except FileNotFoundError:
                before = TextFile("")
        if before.text and (line := placeholder_in(content, before.text)):
            raise Refused("placeholder", line=line)
        after = before.rewrite(content)
        await self._save(path, before, after)
        return await _with_syntax_warning(say("written", path=path), path, before, after)

    async def _load(self, path: str) -> TextFile:
        data = await self._checkout.sandbox.read(self._absolute(path), limit=LARGEST_EDITABLE + 1)
        if len(data) > LARGEST_EDITABLE:
            raise Refused("too_big_to_edit", path=path)
        return TextFile.of(data)

    async def _save(self, path: str, before: TextFile, after: TextFile) -> None:
        try:
            data = after.text.encode(after.encoding)
        except UnicodeEncodeError as error:
            characters = ascii(error.object[error.start : error.end])[1:-1]
            raise Refused(
                "cannot_encode", path=path, encoding=after.encoding, characters=characters
            ) from None
        with _refusing_os_errors(path):
            await self._checkout.sandbox.write(self._absolute(path), data)
        diff = clip(self._redact(before.diff(after)), LONGEST_DIFF)
        # A path outside the repository stays absolute.
        inside = posixpath.normpath(self._absolute(path)).removeprefix(f"{self._checkout.root}/")
        await self._journal.append(FileEdited(path=inside, diff=diff))

    def _absolute(self, path: str) -> str:
        return posixpath.join(self._checkout.root, path)


async def _with_syntax_warning(result: str, path: str, before: TextFile, after: TextFile) -> Answer:
    """Return the result, with a warning if the edit introduced a syntax error.

    The edit is kept: it may be the first of two, or the parser may be wrong.
    """
    fault = await asyncio.to_thread(new_fault, path, before.text, after.text)
    if not fault:
        return Answer(result)
    line = "".join(text for _, text in after.page(fault.line, fault.line).lines)
    return Answer(f"{result}\n\n{say('syntax_broken', fault=fault, line=line)}")


def show(path: str, data: bytes, start: int, end: int, column: int) -> Answer:
    page = TextFile.of(data).page(start, max(end, 0), column)
    if not page.lines:
        return Answer(say("nothing_to_show", path=path, total=page.total))
    return Answer(say("page", page=page))


@contextmanager
def _refusing_os_errors(path: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise Refused("file_error", path=path, cause=error.strerror or error) from None
