"""Admitting the runs that a repository's config starts, with no writer asking."""

from bot.domain import Task
from bot.errors import UsageError
from bot.service.context import Context
from bot.settings import Settings
from bot.store import Run
from bot.store.unasked import UnaskedDay, UnaskedRuns


async def refuse_unasked(
    context: Context, repository_id: int, run_id: str, author: str
) -> str | None:
    """Return why a run that no writer asked for may not start, or else count it and return None.

    Call it before the run is created. A run that is already counted is admitted again.
    """
    if why := context.settings.why_no_unasked_runs:
        return why
    async with UnaskedRuns(context.database).editing() as today:
        if run_id in today.runs:
            return None
        if why := _cap_reached(context.settings, today, repository_id, author.lower()):
            return why
        today.runs[run_id] = repository_id, author.lower()
    return None


async def require_allowed(context: Context, run: Run, task: Task) -> None:
    """Raise UsageError if the operator no longer allows a run that no writer asked for.

    A run that goes on from an earlier day is counted for today, so that its spending is too.
    """
    if why := context.settings.why_no_unasked_runs:
        raise UsageError(why)
    async with UnaskedRuns(context.database).editing() as today:
        today.runs.setdefault(run.id, (run.repository_id, task.body.author.lower()))


def _cap_reached(settings: Settings, today: UnaskedDay, repository: int, author: str) -> str | None:
    runs = today.runs.values()
    for whose, count, cap in (
        ("author", sum(by == author for _, by in runs), settings.unasked_per_author),
        ("repository", sum(at == repository for at, _ in runs), settings.unasked_per_day),
    ):
        if count >= cap:
            return (
                f"This {whose} has reached the daily cap ({cap}) on runs that no maintainer asked "
                "for. It resets at 00:00 UTC."
            )
    return None
