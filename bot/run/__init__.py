"""From a task to an outcome. Nothing here or below knows of GitHub or of the queue."""

from bot.run.pipeline import RunServices, run_task
from bot.run.prepare import Source, prove_commit

__all__ = ["RunServices", "Source", "prove_commit", "run_task"]
