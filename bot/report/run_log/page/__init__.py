"""The web pages, as pure functions. Each is one file that loads nothing else."""

from bot.report.run_log.page.rendering import as_json, policy, render, run_page, saved_page

__all__ = ["as_json", "policy", "render", "run_page", "saved_page"]
