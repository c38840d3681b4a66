"""Finding `/agent` commands in comments. Quotes, code and hidden text never hold a command."""

import re
from dataclasses import dataclass
from functools import cache

from markdown_it import MarkdownIt
from markdown_it.token import Token

from bot.github.visible import visible

_COMMAND = re.compile(r"^\s*/agent(?![\w/-])[\s:,]*(.*)", re.IGNORECASE)
_ADDRESSED = re.compile(r"\s*@[\w-]")


@dataclass(frozen=True)
class CommandLine:
    """What follows `/agent`. The table in bot/service/intake/commands.py says what it means."""

    text: str = ""
    """The rest of the line."""
    more: str = ""
    """The remaining lines of its paragraph."""
    is_bare: bool = False
    """Whether the comment is `/agent` and nothing else."""


def find_command(body: str, login: str) -> CommandLine | None:
    """Return the first `/agent` line, or an empty one if the comment only mentions us.

    A mention at the start of a line stands for `/agent`.
    """
    mention = rf"(?<![\w/`])@{re.escape(login.removesuffix('[bot]'))}(?:\[bot\])?(?![\w/-])"
    paragraphs = _unquoted_paragraphs(visible(body))
    for typed, spoken in paragraphs:
        lines = typed.split("\n")
        for index, (line, heard) in enumerate(zip(lines, spoken.split("\n"), strict=False)):
            line, heard = (re.sub(rf"(?i)^\s*{mention}", "/agent", each) for each in (line, heard))
            if _COMMAND.match(heard) and (found := _COMMAND.match(line)):
                text, more = found[1].strip(), lines[index + 1 :]
                is_bare = not text and not more and len(paragraphs) == 1
                return CommandLine(text, "\n".join(more), is_bare)
    if any(re.search(mention, spoken, re.IGNORECASE) for _, spoken in paragraphs):
        return CommandLine()
    return None


def is_for_someone_else(body: str, login: str) -> bool:
    paragraphs = _unquoted_paragraphs(visible(body))
    return bool(paragraphs and _ADDRESSED.match(paragraphs[0][1]) and not find_command(body, login))


def is_one_paragraph(body: str) -> bool:
    return sum(token.type in ("inline", "fence") for token in _parser().parse(body)) == 1


def suggestion_in(body: str) -> tuple[str, bool] | None:
    """Return a comment's only suggestion block, and whether the comment has nothing else."""
    tokens = _parser().parse(body)
    found = [
        t for t in tokens if t.type == "fence" and not t.level and t.info.strip() == "suggestion"
    ]
    return (found[0].content, len(tokens) == 1) if len(found) == 1 else None


@cache
def _parser() -> MarkdownIt:
    return MarkdownIt("commonmark")


def _unquoted_paragraphs(markdown: str) -> list[tuple[str, str]]:
    """Return the paragraphs outside quotes, each as typed and with its code blanked out."""
    paragraphs, depth = [], 0
    for token in _parser().parse(markdown):
        depth += (token.type == "blockquote_open") - (token.type == "blockquote_close")
        if token.type == "inline" and not depth:
            paragraphs.append((token.content, _text_without_code(token)))
    return paragraphs


def _text_without_code(inline: Token) -> str:
    spoken, in_code = [], False
    for child in inline.children or ():
        if child.type == "html_inline":
            in_code = bool(re.match(r"<(code|pre|kbd|tt|samp|blockquote)\b", child.content, re.I))
        if child.type in ("softbreak", "hardbreak"):
            spoken.append("\n")
        elif child.type == "text" and not in_code:
            spoken.append(child.content)
        else:
            spoken.append("\N{OBJECT REPLACEMENT CHARACTER}" if child.content else "")
    return "".join(spoken)
