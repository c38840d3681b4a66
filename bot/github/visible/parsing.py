"""Parsing a comment into Markdown blocks, with a bounded amount of work."""

import re
from dataclasses import dataclass
from functools import cache
from types import SimpleNamespace
from typing import Any, SupportsIndex

from markdown_it import MarkdownIt
from markdown_it.helpers import parseLinkDestination, parseLinkTitle
from markdown_it.rules_block import StateBlock, lheading, paragraph, reference, table
from markdown_it.token import Token
from mdit_py_plugins.footnote.index import footnote_def

_MAX_DEPTH = 40
_LOOKUPS_PER_CHARACTER = 16
_TOKENS_PER_CHARACTER = 3
_MOST_PARENTHESES = 32
_IN_URL = re.compile(r"\\[()\\]|[() \t\r\n]")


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
    state = StateBlock(source.replace("\r\n", "\n").replace("\r", "\n"), parser(), env, [])
    state.eMarks = lines = _MeteredLines(state.eMarks)
    lines.allowance = _LOOKUPS_PER_CHARACTER * (len(source) + 1_000)
    try:
        parser().block.tokenize(state, 0, state.lineMax)
    except _TooComplex:
        return _finished_part(state.tokens, env["references"])
    return Blocks(state.tokens, env["references"])


@cache
def parser() -> MarkdownIt:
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
