"""Markdown rendered by GitHub's own parser, in a form that tests can query."""

import re
from html.parser import HTMLParser

import cmarkgfm
from cmarkgfm.cmark import Options
from markdown_it import MarkdownIt

_EXTENSIONS = ["autolink", "strikethrough", "table", "tagfilter", "tasklist"]
_EMPTY = {"br", "hr", "img", "input"}


class Rendered(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.elements = []
        """Each element's tag and attributes, and the pieces of text inside it."""
        self.pieces = []
        """Each piece of text, with the tags around it."""
        self.comments = []
        self.unclosed = []
        # A browser, unlike this parser, knows the two short comments and ends an unfinished one.
        self.feed(re.sub(r"<!---?>", "<!-- -->", html))
        if self.rawdata.startswith("<!--"):
            self.feed("-->")
        self.close()

    def handle_starttag(self, tag, attrs):
        self.elements.append((tag, dict(attrs), []))
        if tag not in _EMPTY:
            self.unclosed.append(self.elements[-1])

    def handle_endtag(self, tag):
        if self.unclosed and self.unclosed[-1][0] == tag:
            self.unclosed.pop()

    def handle_data(self, data):
        self.pieces.append((data, {tag for tag, _, _ in self.unclosed}))
        for _, _, inside in self.unclosed:
            inside.append(data)

    def handle_comment(self, data):
        self.comments.append(data)

    def texts(self, *tags):
        return ["".join(inside) for tag, _, inside in self.elements if tag in tags]

    def text(self, outside=frozenset()):
        return "".join(data if not around & outside else " " for data, around in self.pieces)

    def rows(self):
        cells = self.texts("td")
        return [tuple(cells[start : start + 3]) for start in range(0, len(cells), 3)]


def render(markdown):
    options = Options.CMARK_OPT_UNSAFE | Options.CMARK_OPT_FOOTNOTES
    return Rendered(cmarkgfm.markdown_to_html_with_extensions(markdown, options, _EXTENSIONS))


def render_by_markdown_it(markdown):
    return Rendered(MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(markdown))
