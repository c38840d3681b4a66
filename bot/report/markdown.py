"""Writing GitHub-flavoured Markdown with untrusted text escaped."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from itertools import groupby
from urllib.parse import quote

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

LIMIT = 60_000
"""The most characters in a description or comment. GitHub's 65,536 leaves room for markers."""

JOINER = "\N{WORD JOINER}"
"""An invisible character that stops a match. A backslash cannot: GitHub matches rendered text."""

SIDE_BY_SIDE = (
    "<table><thead><tr><th>Old test</th><th>New test</th></tr></thead><tbody><tr><td>",
    "</td><td>",
    "</td></tr></tbody></table>",
)

_SPECIAL = re.compile(
    r"[\\`*\[\]~|<$]"
    r"|(?<![^\W_])_|_(?![^\W_])"  # inside a word, an underscore is only an underscore
    r"|&(?=#?\w+;)"
    r"|:(?=//)|(?<=www)\.",  # a bare URL swallows the escapes and backticks that follow it
    re.IGNORECASE,
)
_NOT_BY_BACKSLASH = {"<": "&lt;", "&": "&amp;", "$": "<span>$</span>"}
_BLOCK_START = re.compile(r"^(?:\d+(?=[.)](?: |$))|(?=[-+=>:]|#+(?: |$)))")
_ALERT = re.compile(r"(?<=\[)(?=!)")
_MARKER = re.compile(r"(?<=<!)(?=--\s*reprobot)", re.IGNORECASE)
_BACKTICKS = re.compile("`+")
# GitHub stops counting a delimiter's backticks at some length, so a longer one could be closed.
_LONG_RUN = re.compile("`{20}(?=`)")

# The phrases that GitHub acts on wherever it finds them.
MENTION = re.compile(r"(?<![A-Za-z0-9])@[A-Za-z0-9][A-Za-z0-9_/@-]*")

CLOSING = re.compile(
    r"""
    (?<![a-z0-9]) (?P<keyword> close[sd]? | fix(?:e[sd])? | resolve[sd]? ) (?![a-z0-9])
    (?P<gap> [\s:*_`\\(<>-]*+ )  # markup, which may be gone by the time GitHub looks
    (?= gh-\d
      | (?: [\w.\\-]{1,100} (?: /[\w.\\-]{1,100} )? )? \#\d
      | https?://\S{1,300}?/(?:issues|pull)/\d
    )
    """,
    re.IGNORECASE | re.VERBOSE,
)

SKIP_CI = re.compile(
    r"\[(?P<words>(?:skip|no)[\s_-][\w\s]{1,20}|[\w\s]{1,20}[\s_-]skip)\]", re.IGNORECASE
)


def text(value: str) -> str:
    """Escape text for use within a line. A mention becomes code, so that it notifies nobody."""
    parts, position = [], 0
    for mention in MENTION.finditer(value):
        parts += [_escaped(value[position : mention.start()]), f"`{mention[0]}`"]
        position = mention.end()
    return _join_inline([*parts, _escaped(value[position:])])


def _escaped(value: str) -> str:
    value = _ALERT.sub(JOINER, re.sub(r"\s+", " ", value))
    return _SPECIAL.sub(lambda found: _NOT_BY_BACKSLASH.get(found[0], f"\\{found[0]}"), value)


def _join_inline(parts: Sequence[str]) -> str:
    """Join inline parts, keeping adjacent delimiters from merging into a longer one."""
    line = [""]
    for part in filter(None, parts):
        fuses = part[0] in "`*" and line[-1].endswith(part[0])
        line.append(JOINER + part if fuses else part)
    return "".join(line)


def own_line(inline: str) -> str:
    """Escape inline Markdown so that it cannot start a heading, list, quote or table."""
    return _BLOCK_START.sub(r"\g<0>\\", inline.strip())


def code(value: str) -> str:
    value = _verbatim(re.sub(r"\s", " ", value)).strip()
    if not value:
        return ""
    ticks = _longer_than_any_run(value, least=1)
    pad = " " if "`" in (value[0], value[-1]) else ""
    return f"{ticks}{pad}{value}{pad}{ticks}"


def cell(value: str) -> str:
    """Render code for a table cell, escaping `|`, which ends a cell even between backticks."""
    return code(value).replace("|", "\\|")


def fence(value: str, language: str = "") -> str:
    value = _verbatim(value).strip("\n")
    ticks = _longer_than_any_run(value, least=3)
    return f"{ticks}{language}\n{value}\n{ticks}"


def _verbatim(value: str) -> str:
    return _MARKER.sub(JOINER, _LONG_RUN.sub(rf"\g<0>{JOINER}", value))


def _longer_than_any_run(value: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in _BACKTICKS.findall(value))])


def escape_github_keywords(markdown: str) -> str:
    """Disable closing and skip-CI keywords, even in code: a squash can commit a description."""
    markdown = CLOSING.sub(lambda found: found[0][0] + JOINER + found[0][1:], markdown)
    return SKIP_CI.sub(rf"[{JOINER}\g<words>]", markdown)


def within(limit: int, render: Callable[[str], str], value: str) -> str:
    """Render `value` in `limit` characters. The value is cut, since cut Markdown is unsafe."""
    keep = min(len(value), limit)
    while True:
        rendered = render(value if keep == len(value) else f"{value[:keep]}…")
        if len(rendered) <= limit or not keep:
            return rendered
        keep = min(keep * limit // len(rendered), keep * 9 // 10)


def link(label: str, url: str) -> str:
    return f"[{label}]({_destination(url)})"


def link_definition(name: str, url: str) -> str:
    """Render the line that gives `[label][name]` its URL."""
    return f"[{name}]: {_destination(url)}"


def _destination(url: str) -> str:
    return quote(url, safe=":/?#&=%+,;@")


def quoted(markdown: str) -> str:
    return "\n".join(f"> {line}" if line else ">" for line in markdown.split("\n"))


def details(summary: str, body: str) -> str:
    return f"<details><summary>{summary}</summary>\n\n{body}\n\n</details>"


def side_by_side(old: str, new: str) -> str:
    """Render two blocks of Markdown in a table. It is HTML, since a pipe table holds only lines."""
    start, middle, end = SIDE_BY_SIDE
    return blocks(start, old, middle, new, end)


def blocks(*parts: str) -> str:
    return "\n\n".join(filter(None, parts))


def blocks_within(limit: int, *parts: str) -> str:
    """Join blocks, leaving out the longest ones whole until the rest fit, and saying so."""
    kept = list(parts)
    while sum(map(len, kept)) > limit:
        kept.remove(max(kept, key=len))
    return blocks(*kept, _CUT if len(kept) < len(parts) else "")


def bullets(items: Sequence[str], render: Callable[[str], str], most: int) -> str:
    lines = [f"- {render(item)}" for item in items[:most]]
    if len(items) > most:
        lines.append(f"- … and {len(items) - most:,} more")
    return "\n".join(lines)


# A model's Markdown

_CUT = "*Cut to fit. The rest is in the run's journal.*"
_VERDICT_MARKS = re.compile(
    r"[✅✔☑]\ufe0f?|:(?:white_check_mark|heavy_check_mark|ballot_box_with_check):"
)
_URL = re.compile(r"(https?://[\w.~:/?#&=%+,;-]*[\w/])", re.ASCII)
_LANGUAGE = re.compile(r"[\w+#-]{1,20}", re.ASCII)
_RENDERED_BY_GITHUB = frozenset({"geojson", "math", "mermaid", "stl", "suggestion", "topojson"})

_ALIGNMENTS = {"text-align:center": ":-:", "text-align:right": "--:"}

_Piece = tuple[bool, str]
"""A flag for whether the content is Markdown already or text to escape, and the content."""
_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.DOTALL)
_STRUCTURE = re.compile(r"#{1,6} +\S.*|[-*] \[ \] \S.*")
_TICK = re.compile(r"^([-*]) \[[xX]\]")


def prose(markdown: str, limit: int) -> str:
    """Sanitise a model's Markdown by parsing it and rewriting only the harmless constructs.

    Paragraphs, lists, quotes, tables and code survive. HTML is shown as typed, and a link or an
    image becomes its text and its URL. Headings, bold type and ✅ are reserved for the verdict.
    """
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
    rules = ["entity", "reference", "strikethrough"]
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
        case "table":
            return blocks("*The model's own table:*", _table(node))  # it could imitate the proof's
    return ""


def _table(node: SyntaxTreeNode) -> str:
    head, *body = (row.children for part in node.children for row in part.children)
    rule = [_ALIGNMENTS.get(str(each.attrs.get("style")), "---") for each in head]
    # GitHub takes one backslash off each `|` before it reads a cell, in text and code alike.
    top, *rest = ([_inline(each).replace("|", "\\|") for each in row] for row in (head, *body))
    return "\n".join(f"| {' | '.join(cells)} |" for cells in (top, rule, *rest))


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
    return "\n".join(filter(None, map(own_line, _join_inline(parts).split("\n"))))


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


def summary(markdown: str, template: str, limit: int) -> str:
    """Sanitise the model's summary, but keep the template's headings and checklist items."""
    if not (own := _form_of(template)):
        return prose(markdown, limit)
    parts, room = [], limit
    for is_own, run in groupby(markdown.split("\n"), key=lambda line: _unticked(line) in own):
        typed = "\n".join(line.rstrip() if is_own else line for line in run)
        part = typed.lstrip() if is_own else prose(typed, max(room, 200))
        if room <= 0 or (is_own and len(part) > room):
            break
        parts.append(part)
        room -= len(part) + 2
    return blocks(*parts)


def without_form(markdown: str, template: str) -> str:
    """Drop the template's headings and checklist items from the model's summary."""
    own = _form_of(template)
    kept = "\n".join(line for line in markdown.split("\n") if _unticked(line) not in own)
    return re.sub(r"\n{3,}", "\n\n", kept)


def _form_of(template: str) -> set[str]:
    lines = (_unticked(line) for line in _COMMENT.sub("", template).split("\n"))
    return {line for line in lines if _STRUCTURE.fullmatch(line) and "<" not in line}


def _unticked(line: str) -> str:
    return _TICK.sub(r"\1 [ ]", line.strip())
