"""Turning a page's HTML into Markdown of a limited length."""

from typing import Any

from bs4 import BeautifulSoup, Tag
from markdownify import MarkdownConverter

from bot.limits import LeftOut

LONGEST_TEXT = 500_000
_NOT_CONTENT = "head, script, style, template, noscript, svg, nav, footer, [hidden]"


def as_markdown(html: bytes, encoding: str | None) -> str:
    """Return the page's main content. Raises LeftOut if it is too long."""
    page = BeautifulSoup(html, "html.parser", from_encoding=encoding)
    for element in page.select(_NOT_CONTENT):
        element.extract()
    main = page.select_one("main, [role=main]") or page
    for element in main.find_all(True):
        element.attrs = {}  # the model cannot open a link, and a `colspan` can multiply the text
    converter = _BoundedConverter(
        heading_style="ATX", strip=["img"], escape_asterisks=False, escape_underscores=False
    )
    return converter.convert_soup(main).strip()


class _BoundedConverter(MarkdownConverter):
    """A converter that checks the length at each element, since nesting multiplies indentation."""

    def process_tag(self, node: Tag, parent_tags: Any = None) -> str:
        text: str = super().process_tag(node, parent_tags)  # type: ignore[misc]
        return within_limit(text)


def within_limit(text: str) -> str:
    """Return a page's text, or raise LeftOut if it is too long to keep in a journal."""
    if len(text) > LONGEST_TEXT:
        raise LeftOut(f"its text is over {LONGEST_TEXT:,} characters")
    return text
