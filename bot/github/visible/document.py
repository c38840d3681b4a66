"""Marking the hidden parts of a whole comment, block by block."""

import re

from markdown_it.common.utils import normalizeReference
from markdown_it.token import Token

from bot.github.visible.inline import scan
from bot.github.visible.page import Mark, MarkedSource, past
from bot.github.visible.parsing import Blocks, destination, parse_blocks
from bot.github.visible.tags import RawHtml

_TRUNCATION_NOTICE = "\n[The rest is left out: it is too complex to tell what a reader would see.]"
_LANGUAGE = re.compile(r"[ \t]*\S{1,30}(?!\S)")
_UP_TO_URL = re.compile(r"\[(?:[^\\\]]|\\.)*\]:(?:[ \t]*[\r\n][\s>]*|[ \t]*)", re.DOTALL)
_SURPLUS_CELLS = re.compile(r"\|[|\s]*+(.+)")


def visible(markdown: str, *, keep_tags: bool = False) -> str:
    """Return the Markdown without what its rendering hides. Code is kept byte for byte.

    `keep_tags` is for text that its reader saw unrendered, where `List<String>` is not a tag.
    """
    page = MarkedSource(markdown, keeps_tags=keep_tags)
    blocks = parse_blocks(page.source)
    _DocumentMarker(page, blocks).mark()
    if blocks.abandoned_at is None:
        return page.shown()
    page.hide(page.line_start(blocks.abandoned_at), len(markdown))
    return page.shown() + _TRUNCATION_NOTICE


class _DocumentMarker:
    def __init__(self, page: MarkedSource, blocks: Blocks) -> None:
        self._page = page
        self._blocks = blocks
        self._cursor = 0
        # Footnotes are drawn after everything else, so their HTML cannot close the body's.
        self._body_html, self._footnote_html = RawHtml(page), RawHtml(page)
        self._footnotes: list[tuple[str, int, int]] = []
        self._in_footnote = bytearray(len(page.source))
        self._definitions: list[tuple[str, int, int]] = []
        self._uses: list[tuple[int, str]] = []

    def mark(self) -> None:
        line = 0
        for token in self._blocks.tokens:
            if token.map:
                line = token.map[0]
                self._cursor = max(self._cursor, self._page.line_start(line))
                self._block(token, *token.map)
            elif token.type == "tr_close":
                self._hide_surplus_cells(self._page.line_end(line))
        self._body_html.hide_unseen()
        self._footnote_html.hide_unseen()
        # Footnotes first, since one that is never shown may hold a link's only use.
        self._hide_unused_footnotes()
        self._hide_unused_definitions()

    def _block(self, token: Token, first: int, after: int) -> None:
        page, end = self._page, self._page.line_start(after)
        match token.type:
            case "inline" if token.content:
                self._inline(token.content)
            case "code_block":
                page.mark(self._cursor, end, Mark.VERBATIM)
            case "fence":
                self._fence(token, page.line_end(first), end)
            case "html_block":
                content = token.content.strip(" \t\n")
                self._html(content, page.locate(content, self._cursor), end)
            case "definition":
                start = page.source.index("[", self._cursor)
                self._definitions.append((token.meta["id"], start, page.line_end(after - 1)))
            case "footnote_reference_open":
                start = page.source.index("[", self._cursor)
                self._footnotes.append((normalizeReference(f"^{token.meta['label']}"), start, end))
                self._in_footnote[start:end] = b"\1" * (end - start)
                self._cursor = page.source.index("]", start) + 2

    def _fence(self, token: Token, first_line_end: int, end: int) -> None:
        """Mark a fence's code as verbatim, and hide what follows the language's name."""
        page = self._page
        page.mark(first_line_end, end, Mark.VERBATIM)
        if token.info.strip():
            info = page.source.index(token.markup, self._cursor) + len(token.markup)
            page.hide(past(_LANGUAGE, page.source, info), first_line_end)

    def _inline(self, content: str) -> None:
        page = self._page
        offsets = page.locate(content, self._cursor)
        self._cursor = offsets[-1] + 1
        found = scan(content, self._blocks.references)
        for start, end, mark in found.spans:
            stop = offsets[end] if content[end - 1] in " \t\n" else offsets[end - 1] + 1
            page.mark(offsets[start], stop, mark)
        for start, end, mark in found.spans:
            if mark == page.marks[offsets[start]] == Mark.HTML:  # in alt text it is only text
                self._html(content[start:end], offsets[start:end], offsets[end - 1] + 1)
        self._uses += [(offsets[position], label) for position, label in found.uses]

    def _html(self, content: str, offsets: list[int], end: int) -> None:
        html = self._footnote_html if self._in_footnote[offsets[0]] else self._body_html
        html.add(content, offsets, end)

    def _hide_surplus_cells(self, row_end: int) -> None:
        """Hide a row's cells beyond the header's count, which a table does not render."""
        bar = self._page.source.find("|", self._cursor, row_end)
        if bar >= 0 and (surplus := _SURPLUS_CELLS.match(self._page.source, bar, row_end)):
            self._page.hide(*surplus.span(1))

    def _hide_unused_footnotes(self) -> None:
        unclaimed = {label for at, label in self._shown_uses() if not self._in_footnote[at]}
        for label, start, end in self._footnotes:
            if label not in unclaimed:
                self._page.hide(start, end)
            unclaimed.discard(label)

    def _hide_unused_definitions(self) -> None:
        """Hide unused link definitions, and the titles of used ones. A label's first wins."""
        source = self._page.source
        unclaimed = {label for _, label in self._shown_uses()}
        for label, start, end in self._definitions:
            if label in unclaimed:
                url = destination(source, past(_UP_TO_URL, source, start), end)
                self._page.hide(max(url.pos, start), end)
            else:
                self._page.hide(start, end)
            unclaimed.discard(label)

    def _shown_uses(self) -> list[tuple[int, str]]:
        return [(at, label) for at, label in self._uses if self._page.marks[at] != Mark.HIDDEN]
