"""Turning a page's HTML into Markdown."""

from bs4 import BeautifulSoup
from markdownify import MarkdownConverter

_NOT_CONTENT = "head, script, style, template, noscript, svg, nav, footer, [hidden]"


def as_markdown(html: bytes, encoding: str | None) -> str:
    """Return the page's main content. Links lose their addresses, which the model cannot open."""
    page = BeautifulSoup(html, "html.parser", from_encoding=encoding)
    for element in page.select(_NOT_CONTENT):
        element.extract()
    converter = MarkdownConverter(
        heading_style="ATX", strip=["a", "img"], escape_asterisks=False, escape_underscores=False
    )
    return converter.convert_soup(page.select_one("main, [role=main]") or page).strip()
