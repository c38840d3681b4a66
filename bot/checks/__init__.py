"""Whether a change is fit to merge, as far as that can be told with no model."""

from bot.checks.inspector import Inspector
from bot.checks.toolkit import Toolkit

__all__ = ["Inspector", "Toolkit"]
