"""Deciding, from its task alone, whether a run works on a stranger's code or report."""

from dataclasses import replace

from bot.domain import Task
from bot.run.strangers import Stranger
from bot.service.context import Context
from bot.store import Run


def is_strangers(task: Task) -> bool:
    """Check whether the task is on a fork's unmerged commits, or was asked for by no writer."""
    is_fork = bool(task.other_pull and task.other_pull.is_fork)
    return task.is_unasked or (is_fork and task.first_goal != "backport")


async def stranger_of(context: Context, run: Run, task: Task) -> Stranger | None:
    """Return the task's stranger, if any. An approval holds for every run on the same commit."""
    if not is_strangers(task):
        return None
    if not task.other_pull:
        return Stranger()
    stranger = Stranger(task.other_pull.head)
    for each in await context.store.runs.find(repository_id=run.repository_id, issue=run.issue):
        messages = (await context.journal_of(each.id)).view.messages
        if any(m.approval and stranger.is_approved_by(m.approval) for m in messages):
            return replace(stranger, is_approved=True)
    return stranger
