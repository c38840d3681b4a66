"""The code map as text of a bounded size: the overview, and the answers to look-ups."""

from bot.codemap.lookup.names import about_name
from bot.codemap.lookup.outlines import about_file
from bot.codemap.lookup.overview import layout, overview
from bot.codemap.lookup.snippets import snippets

__all__ = ["about_file", "about_name", "layout", "overview", "snippets"]
