"""Finding the web addresses that a post's author links."""

import re
from collections.abc import Iterator, Sequence

from markdown_it import MarkdownIt
from markdown_it.token import Token

_ADDRESS = re.compile(r"https?://[^\s<>\"]+", re.IGNORECASE)


def addresses_in(text: str) -> list[str]:
    """Return the addresses that Markdown links, in order and without fragments.

    Code and images are not links, and a quotation's links are those of whoever is quoted.
    """
    found: list[str] = []
    quotes = 0
    for token in MarkdownIt().enable("table").disable("emphasis").parse(text):
        quotes += token.nesting if token.tag == "blockquote" else 0
        if token.children and not quotes:
            found += _in_line(token.children)
    return list(dict.fromkeys(link.partition("#")[0] for link in found))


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
