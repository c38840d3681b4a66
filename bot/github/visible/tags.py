"""Hiding the raw HTML that a browser or GitHub's sanitiser would not show."""

import re
from collections import defaultdict

from bot.github.visible.page import Mark, MarkedSource, past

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


class RawHtml:
    """A comment's raw HTML as one stream, since an HTML comment can span several blocks."""

    def __init__(self, page: MarkedSource) -> None:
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


def _hide_in_tag(page: MarkedSource, stream: str, opening: re.Match[str]) -> int:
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
    page: MarkedSource, tag: re.Match[str], end: int, opened: dict[str, list[int]]
) -> None:
    name = tag["name"].lower()
    if name not in _NEVER_SHOW_CONTENT and name not in _MAY_LOSE_CONTENT:
        return
    if not tag["slash"]:
        opened[name].append(end)
    elif opened[name]:
        page.hide(opened[name].pop(), tag.start())
