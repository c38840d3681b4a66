"""Stopping the runs that are no longer wanted, or whose work could no longer be published.

These checks ask GitHub, in case the delivery that would have stopped the run was missed.
"""

from datetime import datetime, timedelta

import structlog

from bot.github.api.pulls import Pulls
from bot.github.client import is_later
from bot.github.models import PullRequest
from bot.github.transport import NoAccess, best_effort
from bot.service.active_run import ActiveRun, Stopped
from bot.service.context import Context
from bot.service.stored_runs import cause_of
from bot.store import Run

CLOCK_SKEW = timedelta(minutes=1)
"""The most that our clock can differ from GitHub's, which would otherwise refuse the App's JWT."""

log = structlog.get_logger()


async def require_still_wanted(active: ActiveRun) -> None:
    """Raise Stopped if the run has been told to stop, or GitHub shows that it should have been."""
    await active.require_no_stop()
    if why := await why_withdrawn(active):
        raise Stopped(why)


async def why_withdrawn(active: ActiveRun) -> str | None:
    """Return the reason to stop the run, if a person has closed or removed what it is for.

    The label counts only for a run that it started. Neither the label nor a closed issue counts
    if a writer has since told the run to go on, and a revision depends on its pull request alone.
    """
    repo, run = active.repo, active.run
    if run.pull and (why := _why_closed(await Pulls(repo).get(run.pull))):
        return why
    if not active.job.is_on_issue:
        return None
    if not run.other_pull:
        return await _why_issue_withdrawn(active)
    if run.pull or run.other_pull.merge_commit:
        return None
    return _why_closed(await Pulls(repo).get(run.issue))


def _why_closed(pull: PullRequest) -> str | None:
    ending = "merged" if pull.merged else "closed"
    return f"The pull request was {ending}." if pull.state == "closed" else None


async def _why_issue_withdrawn(active: ActiveRun) -> str | None:
    repo, run = active.repo, active.run
    issue = await repo.find_issue(run.issue)
    if not issue:
        return "The issue was transferred or deleted."
    if issue.state == "open" and issue.has_label(run.label):
        return None
    events = await repo.events(run.issue)
    is_by_label = any(cause_of(event) in run.causes for event in events)
    is_unlabelled = is_by_label and not issue.has_label(run.label)
    is_closed = issue.state == "closed"
    told_at = await _last_message_at(active.context, run)
    for event in reversed(events):
        if told_at and not is_later(event.created_at, told_at):
            break
        # The issue may be a stale read, from before the event that undid this.
        is_closed &= event.event != "reopened"
        is_unlabelled &= not event.applies(run.label)
        if is_closed and event.event == "closed":
            return f"{event.actor.login} closed the issue."
        if is_unlabelled and event.removes(run.label):
            return f"{event.actor.login} removed the label."
    return None


async def _last_message_at(context: Context, run: Run) -> datetime | None:
    """Return when, by GitHub's clock, a writer or the operator last sent the run a message."""
    message = (await context.journal_of(run.id)).view.last_message
    if not message:
        return None
    item = await context.store.inbox.newest(id=message.key)
    return item.at if item and item.at else message.at + CLOCK_SKEW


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
    await context.store.runs.request_stop(
        run, "The App was suspended, or lost access to the repository."
    )
