"""Parsing a comment's Markdown as GitHub does, with a bounded amount of work."""

import re
from dataclasses import dataclass
from enum import IntEnum
from functools import cache
from types import SimpleNamespace
from typing import Any, SupportsIndex

from markdown_it import MarkdownIt
from markdown_it.common.utils import normalizeReference
from markdown_it.helpers import parseLinkDestination, parseLinkTitle
from markdown_it.rules_block import StateBlock, lheading, paragraph, reference, table
from markdown_it.rules_inline import StateInline, autolink, html_inline
from markdown_it.token import Token
from mdit_py_plugins.footnote.index import footnote_def

_MAX_DEPTH = 40
_LOOKUPS_PER_CHARACTER = 16
_TOKENS_PER_CHARACTER = 3
_MOST_PARENTHESES = 32
_IN_URL = re.compile(r"\\[()\\]|[() \t\r\n]")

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


class Mark(IntEnum):
    TEXT = 0
    VERBATIM = 1
    HTML = 2
    HIDDEN = 3


@dataclass(frozen=True)
class Blocks:
    tokens: list[Token]
    references: dict[str, Any]
    abandoned_at: int | None = None
    """The first unparsed line, if the comment was too complex to finish."""


@dataclass(frozen=True)
class Destination:
    """A parsed link destination, in the shape that markdown-it's rules expect."""

    ok: bool
    pos: int
    str = ""


class _TooComplex(Exception):
    pass


class _MeteredLines(list[int]):
    """A list of line ends that limits the parser's work by counting lookups.

    Every rule looks up where a line ends. Some mixtures of quoted and unquoted lines take the
    parser quadratic time.
    """

    allowance = 0

    def __getitem__(self, line: SupportsIndex) -> int:  # type: ignore[override]
        self.allowance -= 1
        if self.allowance < 0:
            raise _TooComplex
        return super().__getitem__(line)


def parse_blocks(source: str) -> Blocks:
    env: dict[str, Any] = {"references": {}}
    state = StateBlock(source.replace("\r\n", "\n").replace("\r", "\n"), _parser(), env, [])
    state.eMarks = lines = _MeteredLines(state.eMarks)
    lines.allowance = _LOOKUPS_PER_CHARACTER * (len(source) + 1_000)
    try:
        _parser().block.tokenize(state, 0, state.lineMax)
    except _TooComplex:
        return _finished_part(state.tokens, env["references"])
    return Blocks(state.tokens, env["references"])


@cache
def _parser() -> MarkdownIt:
    """Return a markdown-it parser that matches GitHub's wherever a difference could hide text."""
    markdown = MarkdownIt("commonmark", {"inline_definitions": True, "maxNesting": 2 * _MAX_DEPTH})
    rules = markdown.block.ruler
    rules.before("code", "limits", _limits)
    rules.at("reference", _definitions)
    interrupts = ["paragraph", "reference", "blockquote", "list"]
    rules.before("reference", "footnote", footnote_def, {"alt": interrupts})
    # A line that can begin any other block is not a table's header.
    rules.before("lheading", "late_table", table, {"alt": ["paragraph", "reference"]})
    # GitHub reads a link whatever its scheme, and drops it later.
    markdown.validateLink = lambda url: True  # type: ignore[method-assign]
    markdown.helpers = SimpleNamespace(  # type: ignore[assignment]
        parseLinkDestination=destination, parseLinkTitle=parseLinkTitle
    )
    return markdown


def destination(text: str, start: int, limit: int) -> Destination:
    """Find the end of a link's URL. GitHub allows control characters and unclosed parentheses."""
    if text.startswith("<", start):
        bracketed = parseLinkDestination(text, start, limit)
        return Destination(bracketed.ok, bracketed.pos)
    depth = 0
    for found in _IN_URL.finditer(text, start, limit):
        depth += {"(": 1, ")": -1}.get(found[0], 0)
        if depth > _MOST_PARENTHESES:
            return Destination(False, start)
        if depth < 0 or found[0].isspace():
            return Destination(found.start() > start, found.start())
    return Destination(limit > start, limit)


def _definitions(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """Parse link definitions as GitHub does: an indented line after one is not code."""
    if not reference(state, start, end, silent):
        return False
    while _continues_paragraph(state, line := state.line):
        state.sCount[line] = state.blkIndent
        if not reference(state, line, end, silent):
            return lheading(state, line, end, silent) or paragraph(state, line, end, silent)
    return True


def _continues_paragraph(state: StateBlock, line: int) -> bool:
    if line >= state.lineMax or state.isEmpty(line):
        return False
    if state.sCount[line] < 0 or state.is_code_block(line):
        return True
    parent, state.parentType = state.parentType, "paragraph"
    rules = state.md.block.ruler.getRules("paragraph")
    interrupted = any(rule(state, line, state.lineMax, True) for rule in rules)
    state.parentType = parent
    return not interrupted


def _limits(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """Abort parsing if the nesting is too deep or there are too many tokens.

    Past its own limit markdown-it skips text unread, and a table can make cells from nothing.
    """
    if (
        state.level > _MAX_DEPTH
        or len(state.tokens) > _TOKENS_PER_CHARACTER * len(state.src) + 1_000
    ):
        raise _TooComplex
    return False


def _finished_part(tokens: list[Token], references: dict[str, Any]) -> Blocks:
    """Return all but the last outermost block, which may have been cut short."""
    outermost = [i for i, token in enumerate(tokens) if token.level == 0 and token.map]
    if not outermost:
        return Blocks([], references, abandoned_at=0)
    last = outermost[-1]
    return Blocks(tokens[:last], references, abandoned_at=(tokens[last].map or [0])[0])


@dataclass(frozen=True)
class _Opener:
    start: int
    is_image: bool


class InlineScan:
    """Finds the code, the HTML and the hidden parts of links in one paragraph or cell.

    markdown-it's rules recognise tags, autolinks and titles. Brackets and backticks are paired
    here, as GitHub pairs them: markdown-it gives no positions, and sees no image after twenty
    unclosed brackets.
    """

    def __init__(self, content: str, references: dict[str, Any]) -> None:
        self._text = content
        # Within a tag, GitHub takes two more characters for spaces.
        self._state = StateInline(re.sub(r"[\v\f]", " ", content), _parser(), {}, [])
        self._last_backticks: dict[int, int] = {}
        self._stray_backticks = False
        self._references = references
        self._openers: list[_Opener] = []
        self._last_link = -1
        self.spans: list[tuple[int, int, Mark]] = []
        """The ranges to mark, in order: a later one may cover an earlier one."""
        self.uses: list[tuple[int, str]] = []
        """The position and label of each reference. A footnote's label starts with a caret."""

    def run(self) -> None:
        position = 0
        while notable := _NOTABLE.search(self._text, position):
            position = self._step(notable)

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
                self.spans.append((start, end, Mark.VERBATIM))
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
                self.spans.append((start, run.end(), Mark.VERBATIM))
                return run.end()
        self._stray_backticks = True
        return opened

    def _angle_bracket(self, start: int) -> int:
        self._state.pos = start
        if autolink(self._state, True):
            return self._state.pos
        if html_inline(self._state, True):
            self.spans.append((start, self._state.pos, Mark.HTML))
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
        self.uses.append((position, normalizeReference(label)))

    def _hide(self, start: int, end: int) -> None:
        if start < end:
            self.spans.append((start, end, Mark.HIDDEN))


def past(pattern: re.Pattern[str], text: str, position: int) -> int:
    """Return the end of the match at `position`, or `position` itself if there is none."""
    found = pattern.match(text, position)
    return found.end() if found else position
