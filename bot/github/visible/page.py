"""A comment's source, with each character marked as text, verbatim, HTML or hidden."""

import re
from enum import IntEnum

from bot.github.visible.characters import visible_text

_LINE_END = re.compile(r"\r\n?|\n")
_SAME_MARKS = re.compile(rb"\x00+|\x01+|\x02+|\x03+")


class Mark(IntEnum):
    TEXT = 0
    VERBATIM = 1
    HTML = 2
    HIDDEN = 3


def past(pattern: re.Pattern[str], text: str, position: int) -> int:
    """Return the end of the match at `position`, or `position` itself if there is none."""
    found = pattern.match(text, position)
    return found.end() if found else position


class MarkedSource:
    def __init__(self, typed: str, *, keeps_tags: bool = False) -> None:
        self.keeps_tags = keeps_tags
        self._typed = typed
        self.source = typed.replace("\0", "\ufffd")  # as the parser reads it
        self.marks = bytearray(len(typed))
        breaks = list(_LINE_END.finditer(typed))
        self._starts = [0, *(found.end() for found in breaks), len(typed)]
        self._ends = [*(found.start() for found in breaks), len(typed)]

    def line_start(self, line: int) -> int:
        return self._starts[line]

    def line_end(self, line: int) -> int:
        return self._ends[line]

    def mark(self, start: int, end: int, mark: Mark) -> None:
        self.marks[start:end] = bytes([mark]) * (end - start)

    def hide(self, start: int, end: int) -> None:
        self.mark(start, end, Mark.HIDDEN)

    def locate(self, content: str, cursor: int) -> list[int]:
        """Return the source offset of each character of a block's content, from `cursor` on.

        The parser keeps only line numbers. But content is the source without its quote marks, list
        marks and indentation, so the two can be walked side by side.
        """
        offsets = []
        for character in content:
            if character not in " \t\n":
                cursor = self.source.index(character, cursor)
            offsets.append(cursor)
            cursor += self.source.startswith(character, cursor)
        return offsets

    def shown(self) -> str:
        parts = []
        for run in _SAME_MARKS.finditer(self.marks):
            typed, mark = self._typed[run.start() : run.end()], self.marks[run.start()]
            if mark == Mark.VERBATIM:
                parts.append(typed)
            elif mark != Mark.HIDDEN:
                parts.append(visible_text(typed, in_html=mark == Mark.HTML))
        return "".join(parts)
