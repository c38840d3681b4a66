"""Finding the code, the HTML and the hidden parts of links in one paragraph or cell.

markdown-it's rules recognise tags, autolinks and titles. Brackets and backticks are paired here, as
GitHub pairs them: markdown-it gives no positions, and sees no image after twenty unclosed brackets.
"""

import re
from dataclasses import dataclass, field
from typing import Any

from markdown_it.common.utils import normalizeReference
from markdown_it.helpers import parseLinkTitle
from markdown_it.rules_inline import StateInline, autolink, html_inline

from bot.github.visible.page import Mark, past
from bot.github.visible.parsing import destination, parser

_NOTABLE = re.compile(
    r"\\[!-/:-@\[-`{-~]|`+|<|!?\[|\]"
    r"|(?P<url>(?<![A-Za-z])(?i:https?|ftp)://(?=[^\W_])|(?<![^\s*_~(])www\.)"
)
_REST_OF_URL = re.compile(r"[^ \t\n<]*")
_BACKTICKS = re.compile("`+")
_SPACE = re.compile(r"[ \t\n]*")
_LABEL = re.compile(r"\[((?:[^\\\[\]]|\\.){0,999})\]", re.DOTALL)
_FOOTNOTE = re.compile(r"\[\^[^\s\[\]]+\]")
_LONGEST_DELIMITER = 80  # GitHub makes no code span with more backticks than this


@dataclass(frozen=True)
class _Opener:
    start: int
    is_image: bool


@dataclass
class Findings:
    spans: list[tuple[int, int, Mark]] = field(default_factory=list)
    """The ranges to mark, in order: a later one may cover an earlier one."""
    uses: list[tuple[int, str]] = field(default_factory=list)
    """The position and label of each reference. A footnote's label starts with a caret."""


def scan(content: str, references: dict[str, Any]) -> Findings:
    return _Scan(content, references).run()


class _Scan:
    def __init__(self, content: str, references: dict[str, Any]) -> None:
        self._text = content
        # Within a tag, GitHub takes two more characters for spaces.
        self._state = StateInline(re.sub(r"[\v\f]", " ", content), parser(), {}, [])
        self._last_backticks: dict[int, int] = {}
        self._stray_backticks = False
        self._references = references
        self._openers: list[_Opener] = []
        self._last_link = -1
        self._found = Findings()

    def run(self) -> Findings:
        position = 0
        while notable := _NOTABLE.search(self._text, position):
            position = self._step(notable)
        return self._found

    def _step(self, notable: re.Match[str]) -> int:
        start, end = notable.span()
        match notable[0]:
            case "<":
                return self._angle_bracket(start)
            case "[" | "![":
                self._openers.append(_Opener(start, is_image=notable[0] == "!["))
            case "]" if self._openers:
                return self._close(self._openers.pop(), start)
            case "\\&":
                self._found.spans.append((start, end, Mark.VERBATIM))
            case ticks if ticks[0] == "`" and len(ticks) <= _LONGEST_DELIMITER:
                return self._code(start, end)
            case _ if notable["url"] and not self._openers:
                # On GitHub, a backtick or bracket in a bare URL is only part of the URL.
                return past(_REST_OF_URL, self._text, end)
        return end

    def _code(self, start: int, opened: int) -> int:
        """Mark a code span as GitHub pairs its backticks, and return the next position.

        After a stray backtick GitHub trusts a stale cache of where each length was last seen. So it
        misses spans that markdown-it finds, and an HTML comment in one of them is hidden.
        """
        length = opened - start
        if self._stray_backticks and self._last_backticks.get(length, 0) <= opened:
            return opened
        for run in _BACKTICKS.finditer(self._text, opened):
            self._last_backticks[len(run[0])] = run.start()
            if len(run[0]) == length:
                self._found.spans.append((start, run.end(), Mark.VERBATIM))
                return run.end()
        self._stray_backticks = True
        return opened

    def _angle_bracket(self, start: int) -> int:
        self._state.pos = start
        if autolink(self._state, True):
            return self._state.pos
        if html_inline(self._state, True):
            self._found.spans.append((start, self._state.pos, Mark.HTML))
            return self._state.pos
        return start + 1

    def _close(self, opener: _Opener, bracket: int) -> int:
        if not opener.is_image and opener.start < self._last_link:  # links do not nest
            return bracket + 1
        words = opener.start + 1 + opener.is_image
        end = self._destination(bracket + 1) or self._reference(words - 1, bracket + 1)
        if end is None:
            if _FOOTNOTE.fullmatch(self._text, opener.start, bracket + 1):
                self._use(bracket, self._text[words:bracket])
            return bracket + 1
        if opener.is_image:
            self._hide(words, bracket)
        else:
            self._last_link = opener.start
            if past(_SPACE, self._text, words) == bracket:  # nothing to see or to click
                self._hide(opener.start, end)
        return end

    def _destination(self, start: int) -> int | None:
        """Return the end of `(url "title")` if it comes next, and hide the title."""
        text = self._text
        if not text.startswith("(", start):
            return None
        position = past(_SPACE, self._text, start + 1)
        url = destination(text, position, len(text))
        url_end = url.pos if url.ok else position
        position = past(_SPACE, self._text, url_end)
        title = parseLinkTitle(text, position, len(text)) if position > url_end else None
        if title and title.ok:
            position = past(_SPACE, self._text, title.pos)
        if not text.startswith(")", position):
            return None
        if title and title.ok:
            self._hide(url_end, title.pos)
        return position + 1

    def _reference(self, start: int, after: int) -> int | None:
        """Return the end of `[words][label]`, `[label][]` or `[label]` for a defined label."""
        second = _LABEL.match(self._text, after)
        label = second if second and second[1] else _LABEL.fullmatch(self._text, start, after)
        if not label or normalizeReference(label[1]) not in self._references:
            return None
        self._use(after - 1, label[1])
        return second.end() if second else after

    def _use(self, position: int, label: str) -> None:
        self._found.uses.append((position, normalizeReference(label)))

    def _hide(self, start: int, end: int) -> None:
        if start < end:
            self._found.spans.append((start, end, Mark.HIDDEN))
