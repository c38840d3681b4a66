"""Building blocks for GitHub-flavoured Markdown that escape untrusted text."""

import re
from collections.abc import Callable, Sequence
from urllib.parse import quote

LIMIT = 60_000
"""The most characters in a description or comment. GitHub's 65,536 leaves room for markers."""

JOINER = "\N{WORD JOINER}"
"""An invisible character that stops a match. A backslash cannot: GitHub matches rendered text."""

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
    return join_inline([*parts, _escaped(value[position:])])


def _escaped(value: str) -> str:
    value = _ALERT.sub(JOINER, re.sub(r"\s+", " ", value))
    return _SPECIAL.sub(lambda found: _NOT_BY_BACKSLASH.get(found[0], f"\\{found[0]}"), value)


def join_inline(parts: Sequence[str]) -> str:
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
    return f"[{label}]({quote(url, safe=':/?#&=%+,;@')})"


def quoted(markdown: str) -> str:
    return "\n".join(f"> {line}" if line else ">" for line in markdown.split("\n"))


def details(summary: str, body: str) -> str:
    return f"<details><summary>{summary}</summary>\n\n{body}\n\n</details>"


def blocks(*parts: str) -> str:
    return "\n\n".join(filter(None, parts))


def bullets(items: Sequence[str], render: Callable[[str], str], most: int) -> str:
    lines = [f"- {render(item)}" for item in items[:most]]
    if len(items) > most:
        lines.append(f"- … and {len(items) - most:,} more")
    return "\n".join(lines)
