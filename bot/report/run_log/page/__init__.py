"""The web pages, as pure functions. Each is one file that loads nothing else."""

from bot.report.run_log.page.rendering import policy, render

__all__ = ["policy", "render"]
