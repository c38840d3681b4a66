"""From a task to an outcome. Nothing here or below knows of GitHub or of the queue."""

from bot.run.commits import with_commits
from bot.run.pipeline import Means, run_task
from bot.run.prepare import Source, prepare

__all__ = ["Means", "Source", "prepare", "run_task", "with_commits"]
