"""Sanitising a model's Markdown by parsing it and rewriting only the harmless constructs.

Paragraphs, lists, quotes and code survive. HTML and tables are shown as typed, a link or an image
becomes its text and its URL, and headings and bold type are reserved for the verdict.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from itertools import groupby

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

from bot.report.markdown.markup import (
    blocks,
    code,
    fence,
    join_inline,
    own_line,
    quoted,
    text,
    within,
)

_CUT = "*Cut to fit. The rest is in the run's journal.*"
_VERDICT_MARKS = re.compile(
    r"[✅✔☑]\ufe0f?|:(?:white_check_mark|heavy_check_mark|ballot_box_with_check):"
)
_URL = re.compile(r"(https?://[\w.~:/?#&=%+,;-]*[\w/])", re.ASCII)
_LANGUAGE = re.compile(r"[\w+#-]{1,20}", re.ASCII)
_RENDERED_BY_GITHUB = frozenset({"geojson", "math", "mermaid", "stl", "suggestion", "topojson"})

_Piece = tuple[bool, str]
"""A flag for whether the content is Markdown already or text to escape, and the content."""
_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.DOTALL)
_STRUCTURE = re.compile(r"#{1,6} +\S.*|[-*] \[ \] \S.*")
_TICK = re.compile(r"^([-*]) \[[xX]\]")


def prose(markdown: str, limit: int) -> str:
    return _limited(markdown.strip(), limit, _document)


def quotation(markdown: str, limit: int) -> str:
    return _limited(markdown.strip(), limit, lambda kept: quoted(_document(kept) or "…"))


def phrase(value: str, limit: int) -> str:
    """Render one line with only `code` as markup, so paths and test ids keep every character."""
    return within(limit, _phrase, " ".join(value.split()))


def _limited(markdown: str, limit: int, render: Callable[[str], str]) -> str:
    def noted(kept: str) -> str:
        return blocks(render(kept), "" if kept == markdown else _CUT)

    return within(limit, noted, markdown)


@cache
def _markdown_parser() -> MarkdownIt:
    rules = ["entity", "reference", "strikethrough", "table"]
    return MarkdownIt("js-default", {"html": False}).disable(rules)


@cache
def _code_parser() -> MarkdownIt:
    return MarkdownIt("zero").enable("backticks")


def _document(markdown: str) -> str:
    return _blocks(SyntaxTreeNode(_markdown_parser().parse(markdown)))


def _phrase(value: str) -> str:
    return _inline(SyntaxTreeNode(_code_parser().parseInline(value)))


def _blocks(parent: SyntaxTreeNode) -> str:
    return blocks(*map(_block, parent.children))


def _block(node: SyntaxTreeNode) -> str:
    match node.type:
        case "paragraph" | "heading":
            return _inline(node)
        case "fence" | "code_block":
            return fence(node.content, _language(node.info))
        case "blockquote":
            return quoted(_blocks(node))
        case "bullet_list" | "ordered_list":
            return "\n".join(filter(None, map(_item, node.children)))
    return ""


def _language(info: str) -> str:
    name = info.strip().partition(" ")[0].lower()
    return name if _LANGUAGE.fullmatch(name) and name not in _RENDERED_BY_GITHUB else ""


def _item(node: SyntaxTreeNode) -> str:
    marker = f"{node.info}. " if node.info else "- "
    body = _blocks(node)
    return marker + re.sub(r"\n(?=.)", "\n" + " " * len(marker), body) if body else ""


def _inline(node: SyntaxTreeNode) -> str:
    parts = []
    # Neighbouring text is escaped as one, or a mention could be spelt in two pieces.
    for is_markdown, run in groupby(_pieces(node.children), key=lambda piece: piece[0]):
        contents = [content for _, content in run]
        parts += contents if is_markdown else _words("".join(contents))
    return "\n".join(filter(None, map(own_line, join_inline(parts).split("\n"))))


def _pieces(nodes: Sequence[SyntaxTreeNode], italic: bool = False) -> Iterator[_Piece]:
    for node in nodes:
        match node.type:
            case "text" | "text_special":
                yield False, node.content
            case "code_inline":
                yield True, code(node.content)
            case "softbreak" | "hardbreak":
                yield True, "\n"
            case "strong" if node.markup == "__":  # far more often __init__ than emphasis
                yield from [(False, "__"), *_pieces(node.children, italic), (False, "__")]
            case "em" | "strong" if not italic:
                yield from [(True, "*"), *_pieces(node.children, italic=True), (True, "*")]
            case "link" | "image" if node.markup != "autolink":
                yield from _pieces(node.children, italic)
                yield False, f" ({node.attrs.get('href') or node.attrs.get('src', '')})"
            case _:
                yield from _pieces(node.children, italic)


def _words(value: str) -> list[str]:
    parts = _URL.split(_VERDICT_MARKS.sub("✓", value))
    return [f"<{part}>" if index % 2 else text(part) for index, part in enumerate(parts)]


def summary(text: str, template: str, limit: int) -> str:
    """Sanitise the model's summary, but keep the template's headings and checklist items."""
    lines = (_unticked(line) for line in _COMMENT.sub("", template).split("\n"))
    own = {line for line in lines if _STRUCTURE.fullmatch(line) and "<" not in line}
    if not own:
        return prose(text, limit)
    parts, room = [], limit
    for is_own, run in groupby(text.split("\n"), key=lambda line: _unticked(line) in own):
        typed = "\n".join(line.strip() if is_own else line for line in run)
        part = typed if is_own else prose(typed, max(room, 200))
        if room <= 0 or (is_own and len(part) > room):
            break
        parts.append(part)
        room -= len(part) + 2
    return blocks(*parts)


def _unticked(line: str) -> str:
    return _TICK.sub(r"\1 [ ]", line.strip())
