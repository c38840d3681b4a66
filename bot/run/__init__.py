"""Running a task to its outcome. Nothing here or below depends on GitHub or the queue."""

from bot.run.pipeline import RunServices, run_task
from bot.run.prepare import Source
from bot.run.prove import prove_commit

__all__ = ["RunServices", "Source", "prove_commit", "run_task"]
