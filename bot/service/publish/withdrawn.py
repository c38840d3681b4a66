"""Checking on GitHub that a run is still wanted, in case the delivery that stops it was missed."""

from datetime import datetime, timedelta

from bot.domain.events import MaintainerMessage
from bot.github.api.pulls import Pulls
from bot.github.api.repository import Repo
from bot.github.client.stale import is_later
from bot.service.active_run import ActiveRun, Stopped
from bot.service.context import Context
from bot.service.intake.admit import cause_of
from bot.store import Run

CLOCK_SKEW = timedelta(minutes=1)
"""The most that our clock can differ from GitHub's, which would otherwise refuse the App's JWT."""


async def require_still_wanted(active: ActiveRun) -> None:
    """Raise Stopped if the run has been told to stop, or GitHub shows that it should have been."""
    await active.require_no_stop()
    if why := await why_withdrawn(active.context, active.repo, active.run):
        raise Stopped(why)


async def why_withdrawn(context: Context, repo: Repo, run: Run) -> str | None:
    """Return the reason to stop the run, if a person has closed or removed what it is for.

    The label counts only for a run that it started. Neither the label nor a closed issue counts
    if a writer has since told the run to go on, and a revision depends on its pull request alone.
    """
    if run.pull and (pull := await Pulls(repo).get(run.pull)).state == "closed":
        return f"The pull request was {'merged' if pull.merged else 'closed'}."
    if run.purpose != "issue":
        return None
    issue = await repo.find_issue(run.issue)
    if not issue:
        return "The issue was transferred or deleted."
    if issue.state == "open" and issue.has_label(run.label):
        return None
    events = await repo.events(run.issue)
    is_by_label = any(cause_of(event) in run.answers for event in events)
    is_unlabelled = is_by_label and not issue.has_label(run.label)
    is_closed = issue.state == "closed"
    told_at = await _last_message_at(context, run)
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
    heard = (await context.journal_of(run.id)).last(MaintainerMessage)
    if not heard:
        return None
    item = await context.store.inbox.newest(id=heard.key)
    return item.at if item and item.at else heard.at + CLOCK_SKEW
