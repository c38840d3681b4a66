"""The `read`, `edit` and `write` tools. An edit keeps every byte that it does not touch."""

import asyncio
import difflib
import io
import posixpath
import re
import tokenize
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import islice
from typing import Annotated, Self

from pydantic import Field

from bot.agent.tools.toolbox import Answer, Refused
from bot.domain.events import FileEdited
from bot.domain.pictures import MOST_PIXELS, fit_for_model
from bot.languages.syntax import new_fault
from bot.text import binary_kind, clip, encoding_of
from bot.workspace import Checkout
from bot.workspace.submodules import Submodules
from prompts import say

LARGEST_EDITABLE = 8_000_000
LONGEST_DIFF = 64_000
CONTEXT_LINES = 3
PAGE_CHARACTERS = 30_000
PAGE_LINES = 600

Path = Annotated[str, Field(pattern=r"^[^\x00]+$", max_length=4096)]
Position = Annotated[int, Field(ge=1)]

# A comment that says that code is left out: "# ... existing code ...", "// rest unchanged".
# The space after the dots tells it from JavaScript's `...existing`.
_PLACEHOLDER = re.compile(
    r"""^[ \t]* (?: \# | // | \{?/\* | <!-- | -- | ; )? [ \t]* [\[(]?
        (?: (?:\.\.\.|…) [ \t]+ [\[(]? (?:the\ )?
            (?: existing | rest\ of | remaining | unchanged | same\ as | previous\ code )\b
          | (?:\.\.\.|…)? (?: existing | remaining | rest\ of | rest\ of\ the )
            \ (?: code | file | function | class | methods | tests ) [ \t]*
            (?: \.\.\. | … | (?: is\ | remains?\ | stays?\ )? (?: unchanged | the\ same ) )
        ).*$""",
    re.IGNORECASE | re.MULTILINE | re.VERBOSE,
)


@dataclass(frozen=True)
class FilePage:
    lines: list[tuple[int, str]]
    total: int
    next_column: int | None = None
    """The column at which the last line continues, if it did not fit."""

    @property
    def last(self) -> int:
        return self.lines[-1][0]


@dataclass(frozen=True)
class TextFile:
    text: str
    encoding: str = "utf-8"

    @classmethod
    def of(cls, data: bytes) -> Self:
        """Read any bytes, in an encoding that writes every one of them back unchanged."""
        likeliest = encoding_of(data)
        # Python's own UTF-16 and UTF-32 write little-endian, whichever order they read.
        for encoding in (
            _declared_encoding(data) or "utf-8",
            "utf-8",
            likeliest,
            f"{likeliest}-be",
        ):
            with suppress(UnicodeError, LookupError):
                if (text := data.decode(encoding)).encode(encoding) == data:
                    return cls(text, encoding)
        return cls(data.decode("latin-1"), "latin-1")

    def page(self, start: int = 1, end: int = 0, column: int = 1) -> FilePage:
        total = self.text.count("\n") + (self.text[-1:] not in ("", "\n"))
        stop = min(end or total, start + PAGE_LINES - 1)
        lines: list[tuple[int, str]] = []
        room = PAGE_CHARACTERS
        for number, whole in enumerate(islice(_lines(self.text), start - 1, stop), start):
            line = whole.rstrip("\r\n")[column - 1 if number == start else 0 :]
            if len(line) > room:
                return (
                    FilePage(lines, total)
                    if lines
                    else FilePage([(number, line[:room])], total, column + room)
                )
            lines.append((number, line))
            room -= len(line)
        return FilePage(lines, total)

    def find(self, passage: str) -> list[range]:
        """Return the passage's spans, overlaps included, whichever line ends the file uses."""
        pattern = r"\r?\n".join(map(re.escape, _unix(passage).split("\n")))
        found = re.finditer(rf"(?!(?<=\r)\n)(?=({pattern}))", self.text)
        return [range(*match.span(1)) for match in islice(found, 1000)]

    def line_at(self, offset: int) -> int:
        return self.text.count("\n", 0, offset) + 1

    def nearest(self, passage: str) -> FilePage | None:
        """Return the lines most like the passage, matched by its longest line, or None."""
        wanted = [line.strip() for line in passage.split("\n")]
        anchor = max(wanted, key=len)[:200]
        lines = [line.strip()[:200] for line in islice(_lines(self.text), 20_000)]
        if not anchor or not (close := difflib.get_close_matches(anchor, lines, n=1, cutoff=0.7)):
            return None
        start = max(lines.index(close[0]) - wanted.index(max(wanted, key=len)), 0) + 1
        return self.page(start, start + min(len(wanted), 40) - 1)

    def replace(self, span: range, new: str) -> "TextFile":
        """Replace a span. Unchanged lines keep their line ends; new ones use the nearest."""
        old_lines = list(_lines(self.text[span.start : span.stop]))
        new_lines = list(_lines(_unix(new)))
        line_end = self._line_end_near(span.start)
        result = [line.replace("\n", line_end) for line in new_lines]
        matcher = difflib.SequenceMatcher(None, [_unix(line) for line in old_lines], new_lines)
        for old_at, new_at, size in matcher.get_matching_blocks():
            result[new_at : new_at + size] = old_lines[old_at : old_at + size]
        text = self.text[: span.start] + "".join(result) + self.text[span.stop :]
        return TextFile(text, self.encoding)

    def rewrite(self, content: str) -> "TextFile":
        """Replace all the text, keeping the file's encoding and line ends."""
        if not self.text or "\r" in content:
            return TextFile(content, self.encoding)
        mark = int(self.text.startswith("\ufeff"))
        return self.replace(range(mark, len(self.text)), content.removeprefix("\ufeff"))

    def diff(self, after: "TextFile") -> str:
        old, new = self.text.split("\n"), after.text.split("\n")
        if not old[-1] and (not new[-1] or not self.text):  # a final line end begins no line
            old, new = old[:-1], new if new[-1] else new[:-1]
        lines = difflib.unified_diff(old, new, lineterm="")
        return "\n".join(islice(lines, 2, None))

    def _line_end_near(self, offset: int) -> str:
        at = self.text.find("\n", offset)
        at = at if at >= 0 else self.text.rfind("\n")
        return "\r\n" if at > 0 and self.text[at - 1] == "\r" else "\n"


class Files:
    def __init__(self, checkout: Checkout, submodules: Submodules | None = None) -> None:
        self._checkout = checkout
        self._submodules = submodules
        self._journal = checkout.run_context.journal
        self._redact = checkout.run_context.redact

    async def read(
        self, path: Path, start: Position = 1, end: int = 0, column: Position = 1
    ) -> Answer:
        with _refusing_os_errors(path):
            data = await self._checkout.sandbox.read(self._absolute(path))
        return await asyncio.to_thread(show, path, data, start, end, column)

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
        # A path outside the repository stays absolute.
        inside = posixpath.normpath(self._absolute(path)).removeprefix(f"{self._checkout.root}/")
        if self._submodules and (submodule := self._submodules.containing(inside)):
            raise Refused("in_submodule", path=path, submodule=submodule)
        data = encoded(path, before, after)
        with _refusing_os_errors(path):
            await self._checkout.sandbox.write(self._absolute(path), data)
        diff = clip(self._redact(before.diff(after)), LONGEST_DIFF)
        await self._journal.append(FileEdited(path=inside, diff=diff))

    def _absolute(self, path: str) -> str:
        return absolute(path, self._checkout.root, self._checkout.sandbox.home)


def absolute(path: str, root: str, home: str) -> str:
    return home + path[1:] if path.startswith("~/") else posixpath.join(root, path)


async def _with_syntax_warning(result: str, path: str, before: TextFile, after: TextFile) -> Answer:
    """Return the result, with a warning if the edit introduced a syntax error.

    The edit is kept: it may be the first of two, or the parser may be wrong.
    """
    fault = await asyncio.to_thread(new_fault, path, before.text, after.text)
    if not fault:
        return Answer(result)
    line = "".join(text for _, text in after.page(fault.line, fault.line).lines)
    return Answer(f"{result}\n\n{say('syntax_broken', fault=fault, line=line)}")


def encoded(path: str, before: TextFile, after: TextFile) -> bytes:
    """Return the bytes to store: in the file's encoding, or in the one that it newly declares.

    Raises Refused for characters that would not be read back as they were written.
    """
    was, now = (_declared_encoding(each.text.encode(errors="replace")) for each in (before, after))
    encoding = after.encoding if now == was else now or "utf-8"
    data = after.text.encode(encoding, errors="replace")
    if lost := set(after.text) - set(data.decode(encoding, errors="replace")):
        characters = ascii("".join(sorted(lost)[:20]))[1:-1]
        raise Refused("cannot_encode", path=path, encoding=encoding, characters=characters)
    return data


def _declared_encoding(data: bytes) -> str | None:
    """Return the encoding that a `coding:` comment names, as Python and Ruby do, unless UTF-8."""
    with suppress(SyntaxError, LookupError, ValueError):
        encoding = tokenize.detect_encoding(io.BytesIO(data).readline)[0]
        # The comment was read as ASCII, so an encoding that reads it otherwise is not the file's.
        if not encoding.startswith("utf-8") and b"coding".decode(encoding) == "coding":
            return encoding
    return None


def show(path: str, data: bytes, start: int, end: int, column: int) -> Answer:
    """Return a page of a text file, the picture in an image, or a line on any other file."""
    if kind := binary_kind(data):
        if not kind.startswith("image/"):
            return Answer(say("binary_file", path=path, kind=kind))
        if not (image := fit_for_model(data)):
            raise Refused("unreadable_image", path=path, kind=kind, most_pixels=MOST_PIXELS)
        return Answer(say("picture", path=path), image=image)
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


def placeholder_in(new: str, old: str) -> str | None:
    """Return a line added in `new` that is a placeholder for omitted code, or None."""
    lines = (match[0].strip() for match in _PLACEHOLDER.finditer(new))
    return next((line for line in lines if line not in old), None)


def _unix(text: str) -> str:
    return text.replace("\r\n", "\n")


def _lines(text: str) -> io.StringIO:
    """Split text into lines as git does. `splitlines` would also split at form feeds."""
    return io.StringIO(text, newline="\n")
