"""Removing text that GitHub does not show, so the model reads only what a maintainer can."""

from bot.github.visible.characters import visible_line
from bot.github.visible.document import visible

__all__ = ["visible", "visible_line"]
