"""Removing text that GitHub does not show, so the model reads only what a maintainer can.

The rest stays as it was typed, which needs each part's place in the source. So GitHub's own parser,
cmarkgfm, serves only as the tests' reference: it returns HTML with no positions inside a paragraph,
changes line ends and tabs in code, and never frees a parsed comment.
"""

from bot.github.visible.characters import visible_line
from bot.github.visible.document import visible

__all__ = ["visible", "visible_line"]
