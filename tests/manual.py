"""Parsers for the README and docs/."""

from functools import cache
from pathlib import Path

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").rglob("*.md"))]


def name_of(page):
    return str(page.relative_to(ROOT))


@cache
def tokens(page):
    return MarkdownIt("commonmark").enable("table").parse(page.read_text())


def inline(page, *kinds):
    return [each for block in tokens(page) for each in block.children or () if each.type in kinds]


def fences(page, *languages):
    return [t.content for t in tokens(page) if t.type == "fence" and t.info.strip() in languages]


def table_rows(page):
    """Return each table row on a page, as the Markdown of its cells."""
    rows = []
    for before, token in zip(tokens(page), tokens(page)[1:], strict=False):
        if token.type == "tr_open":
            rows.append([])
        elif before.type in ("td_open", "th_open"):
            rows[-1].append(token.content)
    return rows


def yaml_examples():
    """Yield each YAML example, with the file name that the text above it gives."""
    for page in PAGES:
        above = ""
        for token in tokens(page):
            if token.type == "heading_open":
                above = ""
            elif token.type == "inline":
                above += token.content
            elif token.type == "fence" and token.info.strip() in ("yaml", "yml"):
                names = ("reprobot.yml", "repositories.yml", "prices.yml", ".github/workflows")
                yield name_of(page), max(names, key=above.rfind), token.content
