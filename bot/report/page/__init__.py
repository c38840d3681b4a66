"""The web pages, as pure functions. Each is one file that loads nothing else."""

from bot.report.page.rendering import policy, render

__all__ = ["policy", "render"]
