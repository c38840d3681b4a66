"""Showing and changing a file's text while keeping every byte that the change does not touch."""

import difflib
import io
import re
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from typing import Self

from bot.text import encoding_of

PAGE_CHARACTERS = 30_000
PAGE_LINES = 600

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
        for encoding in ("utf-8", likeliest, f"{likeliest}-be"):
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
        lines = difflib.unified_diff(self.text.split("\n"), after.text.split("\n"), lineterm="")
        return "\n".join(islice(lines, 2, None))

    def _line_end_near(self, offset: int) -> str:
        at = self.text.find("\n", offset)
        at = at if at >= 0 else self.text.rfind("\n")
        return "\r\n" if at > 0 and self.text[at - 1] == "\r" else "\n"


def placeholder_in(new: str, old: str) -> str | None:
    """Return a line added in `new` that is a placeholder for omitted code, or None."""
    lines = (match[0].strip() for match in _PLACEHOLDER.finditer(new))
    return next((line for line in lines if line not in old), None)


def _unix(text: str) -> str:
    return text.replace("\r\n", "\n")


def _lines(text: str) -> io.StringIO:
    """Split text into lines as git does. `splitlines` would also split at form feeds."""
    return io.StringIO(text, newline="\n")
