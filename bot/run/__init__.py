"""From a task to an outcome. Nothing here or below knows of GitHub or of the queue."""

from bot.run.pipeline import Means, run_task
from bot.run.prepare import Source, prove_commit

__all__ = ["Means", "Source", "prove_commit", "run_task"]
