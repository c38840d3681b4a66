"""Finding the web addresses that a post's author links."""

import re
from collections.abc import Iterator, Sequence

from markdown_it import MarkdownIt
from markdown_it.token import Token

_ADDRESS = re.compile(r"https?://[^\s<>\"]+", re.IGNORECASE)


def addresses_in(text: str) -> list[str]:
    """Return the addresses that the author links, without fragments, skipping code and images."""
    tokens = MarkdownIt().enable("table").disable("emphasis").parse(without_quotations(text))
    found = (link for token in tokens for link in _in_line(token.children or ()))
    return list(dict.fromkeys(link.partition("#")[0] for link in found))


def without_quotations(text: str) -> str:
    """Return Markdown with its quotations blanked. Their links are those of whoever is quoted."""
    lines = re.split(r"\r\n?|\n", text)
    for token in MarkdownIt().disable("inline").parse(text) if ">" in text else ():
        if token.type == "blockquote_open" and token.map:
            start, end = token.map
            lines[start:end] = [""] * (end - start)
    return "\n".join(lines)


def _in_line(tokens: Sequence[Token]) -> Iterator[str]:
    in_link = False
    for token in tokens:
        if token.tag == "a":
            in_link = token.nesting > 0
            if _ADDRESS.fullmatch(href := str(token.attrs.get("href", ""))):
                yield href
        elif token.type == "text" and not in_link:
            yield from map(_without_punctuation, _ADDRESS.findall(token.content))


def _without_punctuation(link: str) -> str:
    """Drop the sentence's punctuation from the end of a bare address, as GitHub does."""
    link = link.rstrip(".,:;!?'*_~")
    unopened = link.count(")") - link.count("(")
    closers = len(link) - len(link.rstrip(")"))
    return link[: len(link) - max(min(unopened, closers), 0)].rstrip(".,:;!?")
