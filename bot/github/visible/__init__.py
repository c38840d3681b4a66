"""Removing text that GitHub does not show, so the model reads only what a maintainer can.

The rest stays as it was typed, which needs each part's place in the source. So GitHub's own parser,
cmarkgfm, serves only as the tests' reference: it returns HTML with no positions inside a paragraph,
changes line ends and tabs in code, and never frees a parsed comment.
"""

import re
from collections import defaultdict

from markdown_it.common.utils import normalizeReference
from markdown_it.token import Token

from bot.github.visible.characters import visible_line, visible_text
from bot.github.visible.parsing import Blocks, InlineScan, Mark, destination, parse_blocks, past

__all__ = ["visible", "visible_line", "without_code"]

_TRUNCATION_NOTICE = "\n[The rest is left out: it is too complex to tell what a reader would see.]"
_LANGUAGE = re.compile(r"[ \t]*\S{1,30}(?!\S)")
_UP_TO_URL = re.compile(r"\[(?:[^\\\]]|\\.)*\]:(?:[ \t]*[\r\n][\s>]*|[ \t]*)", re.DOTALL)
_SURPLUS_CELLS = re.compile(r"\|[|\s]*+(.+)")
_LINE_END = re.compile(r"\r\n?|\n")
_HTML_CODE = re.compile(r"<(pre|code)>.*?(?:</\1>|\Z)", re.DOTALL | re.IGNORECASE)
_SAME_MARKS = re.compile(rb"\x00+|\x01+|\x02+|\x03+")

_ALLOWED = re.compile(
    "a|abbr|b|bdo|blockquote|br|caption|cite|code|dd|del|details|dfn|div|dl|dt|em|figcaption|"
    "figure|h[1-6]|hr|i|img|ins|kbd|li|mark|ol|p|picture|pre|q|rp|rt|ruby|s|samp|small|source|"
    "span|strike|strong|sub|summary|sup|table|tbody|td|tfoot|th|thead|time|tr|tt|ul|var|video|wbr"
)
_URL_ATTRIBUTES = {"a": "href", "img": "src", "source": "src", "video": "src"}
_NEVER_SHOW_CONTENT = frozenset({"rp", "video"})
# Left unclosed, one of these is most likely a word in a sentence, so only a closed one hides text.
_MAY_LOSE_CONTENT = frozenset({"audio", "math", "noscript", "object", "svg", "template"})

_RENDERED = "\0"  # stands for whatever Markdown renders between two pieces of raw HTML
_OPENING = re.compile(
    # GitHub escapes these few tags, and so shows them as text.
    r"<(?!/?(?:iframe|noembed|noframes|plaintext|script|style|textarea|title|xmp)(?:[\s>]|/>))"
    r"(?:(?P<comment>!--)|(?P<slash>/?)(?P<name>[a-z][^\s/>\0]*)|[!?/])",
    re.IGNORECASE | re.ASCII,
)
_COMMENT_REST = re.compile(r"-?>|.*?(?:--!?>|\Z)", re.DOTALL)
_DECLARATION_REST = re.compile(r"[^>\0]*>?")
_ATTRIBUTE = re.compile(
    r"""[\s/]*+(?P<name>[^\s/>\0][^\s/>=\0]*)
    (?:\s*+=\s*+(?:
        "[^"\0]*+" | '[^'\0]*+'
        | ["'].*  # a quote left open can swallow any amount of what is rendered after it
        | [^\s>\0]*
    ))?""",
    re.VERBOSE | re.DOTALL | re.ASCII,
)
_TAG_REST = re.compile(r"[\s/]*>?", re.ASCII)


def visible(markdown: str, *, keep_tags: bool = False) -> str:
    """Return the Markdown without what its rendering hides. Code is kept byte for byte.

    `keep_tags` is for text that its reader saw unrendered, where `List<String>` is not a tag.
    """
    page, is_whole = _marked(markdown, keeps_tags=keep_tags)
    return page.shown() + ("" if is_whole else _TRUNCATION_NOTICE)


def without_code(markdown: str) -> str:
    """Return the visible Markdown with a space for each piece of code, where nothing is a link."""
    page, _ = _marked(markdown, keeps_tags=False)
    return _HTML_CODE.sub(" ", page.shown(with_code=False))


def _marked(markdown: str, *, keeps_tags: bool) -> tuple["_MarkedSource", bool]:
    """Return the marked source, and whether all of it was parsed. What was not is hidden."""
    page = _MarkedSource(markdown, keeps_tags=keeps_tags)
    blocks = parse_blocks(page.source)
    _DocumentMarker(page, blocks).mark()
    if blocks.abandoned_at is not None:
        page.hide(page.line_start(blocks.abandoned_at), len(markdown))
    return page, blocks.abandoned_at is None


class _MarkedSource:
    """A comment's source, with each character marked as text, verbatim, HTML or hidden."""

    def __init__(self, typed: str, *, keeps_tags: bool) -> None:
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

    def shown(self, *, with_code: bool = True) -> str:
        parts = []
        for run in _SAME_MARKS.finditer(self.marks):
            typed, mark = self._typed[run.start() : run.end()], self.marks[run.start()]
            if mark == Mark.VERBATIM:
                parts.append(typed if with_code else " ")
            elif mark != Mark.HIDDEN:
                parts.append(visible_text(typed, in_html=mark == Mark.HTML))
        return "".join(parts)


class _DocumentMarker:
    """Marks the hidden parts of a whole comment, block by block."""

    def __init__(self, page: _MarkedSource, blocks: Blocks) -> None:
        self._page = page
        self._blocks = blocks
        self._cursor = 0
        # Footnotes are drawn after everything else, so their HTML cannot close the body's.
        self._body_html, self._footnote_html = _RawHtml(page), _RawHtml(page)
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
        found = InlineScan(content, self._blocks.references)
        found.run()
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


class _RawHtml:
    """A comment's raw HTML as one stream, since an HTML comment can span several blocks."""

    def __init__(self, page: _MarkedSource) -> None:
        self._page = page
        self._stream = [_RENDERED] * len(page.source)

    def add(self, content: str, offsets: list[int], end: int) -> None:
        start = offsets[0]
        self._page.mark(start, end, Mark.HTML)
        # Blank at first, so that a quote's own `>` at the start of a line ends no tag.
        self._stream[start:end] = " " * (end - start)
        for character, offset in zip(content, offsets, strict=True):
            self._stream[offset] = character

    def hide_unseen(self) -> None:
        """Hide what a browser or GitHub's sanitiser would not show."""
        page, stream = self._page, "".join(self._stream)
        opened: dict[str, list[int]] = defaultdict(list)
        position = 0
        while opening := _OPENING.search(stream, position):
            if opening["name"] and page.keeps_tags:
                position = opening.end()
            elif opening["name"]:
                position = _hide_in_tag(page, stream, opening)
                _hide_content(page, opening, position, opened)
            else:
                rest = _COMMENT_REST if opening["comment"] else _DECLARATION_REST
                position = past(rest, stream, opening.end())
                page.hide(opening.start(), position)
        for name in _NEVER_SHOW_CONTENT:
            if opened[name]:
                page.hide(opened[name][0], len(stream))


def _hide_in_tag(page: _MarkedSource, stream: str, opening: re.Match[str]) -> int:
    """Hide a tag's attributes except its URL, or all of a tag that GitHub strips."""
    name, position = opening["name"].lower(), opening.end()
    address = None if opening["slash"] else _URL_ATTRIBUTES.get(name)
    while attribute := _ATTRIBUTE.match(stream, position):
        position = attribute.end()
        if attribute["name"].lower() == address:
            address = None  # a browser ignores a second one
        else:
            page.hide(*attribute.span())
    end = past(_TAG_REST, stream, position)
    if not _ALLOWED.fullmatch(name) or not stream.endswith(">", position, end):
        page.hide(opening.start(), end)
    return end


def _hide_content(
    page: _MarkedSource, tag: re.Match[str], end: int, opened: dict[str, list[int]]
) -> None:
    name = tag["name"].lower()
    if name not in _NEVER_SHOW_CONTENT and name not in _MAY_LOSE_CONTENT:
        return
    if not tag["slash"]:
        opened[name].append(end)
    elif opened[name]:
        page.hide(opened[name].pop(), tag.start())
