"""What a reader of GitHub sees, so that nobody can tell the model what a maintainer cannot read."""

from bot.github.visible.characters import visible_line
from bot.github.visible.document import visible

__all__ = ["visible", "visible_line"]
