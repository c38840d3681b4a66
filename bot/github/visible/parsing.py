"""A comment's blocks, found with a bounded amount of work."""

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

_DEEPEST = 40
_LOOKS_PER_CHARACTER = 16
_TOKENS_PER_CHARACTER = 3
_MOST_PARENTHESES = 32
_IN_URL = re.compile(r"\\[()\\]|[() \t\r\n]")


@dataclass(frozen=True)
class Blocks:
    tokens: list[Token]
    references: dict[str, Any]
    abandoned_at: int | None = None
    """The line from which nothing is known, if the comment was too tangled to finish."""


@dataclass(frozen=True)
class Destination:
    """In the shape that markdown-it's rules expect."""

    ok: bool
    pos: int
    str = ""


class _Tangled(Exception):
    pass


class _MeteredLines(list[int]):
    """Every rule looks up where a line ends, so this is the place to count the parser's work.

    Some mixtures of quoted and unquoted lines take it quadratic time.
    """

    allowance = 0

    def __getitem__(self, line: SupportsIndex) -> int:  # type: ignore[override]
        self.allowance -= 1
        if self.allowance < 0:
            raise _Tangled
        return super().__getitem__(line)


def parse_blocks(source: str) -> Blocks:
    env: dict[str, Any] = {"references": {}}
    state = StateBlock(source.replace("\r\n", "\n").replace("\r", "\n"), parser(), env, [])
    state.eMarks = lines = _MeteredLines(state.eMarks)
    lines.allowance = _LOOKS_PER_CHARACTER * (len(source) + 1_000)
    try:
        parser().block.tokenize(state, 0, state.lineMax)
    except _Tangled:
        return _finished_part(state.tokens, env["references"])
    return Blocks(state.tokens, env["references"])


@cache
def parser() -> MarkdownIt:
    """markdown-it, brought into line with GitHub's parser where text could hide in the gap."""
    markdown = MarkdownIt("commonmark", {"inline_definitions": True, "maxNesting": 2 * _DEEPEST})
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
    """Where a link's URL ends. GitHub allows control characters and unclosed parentheses in it."""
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
    """On GitHub definitions begin a paragraph, so an indented line after one is not code."""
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
    """Past its own limit markdown-it skips text unread, and a table can make cells from nothing."""
    if state.level > _DEEPEST or len(state.tokens) > _TOKENS_PER_CHARACTER * len(state.src) + 1_000:
        raise _Tangled
    return False


def _finished_part(tokens: list[Token], references: dict[str, Any]) -> Blocks:
    """All but the last outermost block, which may have been cut short."""
    outermost = [i for i, token in enumerate(tokens) if token.level == 0 and token.map]
    if not outermost:
        return Blocks([], references, abandoned_at=0)
    last = outermost[-1]
    return Blocks(tokens[:last], references, abandoned_at=(tokens[last].map or [0])[0])
