"""Stopping the runs whose work could no longer be published."""

import structlog

from bot.github.client.transport import NoAccess, best_effort
from bot.service.context import Context
from bot.store import Run

log = structlog.get_logger()


async def stop_runs_without_access(context: Context, installation: int | None = None) -> None:
    """Stop the unfinished runs in repositories that the App can no longer access.

    GitHub is asked again, since access may be back by the time its loss is reported.
    """
    repositories: dict[tuple[int, int], list[Run]] = {}
    for run in await context.store.runs.find(finished=False):
        if installation in (None, run.installation) and not run.stop:
            repositories.setdefault((run.installation, run.repository_id), []).append(run)
    for runs in repositories.values():
        with best_effort("check the App's access"):
            try:
                await context.app.require_access(
                    runs[0].installation, context.repository_of(runs[0])
                )
            except NoAccess as error:
                for run in runs:
                    await stop_for_no_access(context, run, error)


async def stop_for_no_access(context: Context, run: Run, error: NoAccess) -> None:
    log.warning("stopping: the App has lost access", run=run.id, error=str(error))
    await context.store.stop(run, "The App was suspended, or lost access to the repository.")
