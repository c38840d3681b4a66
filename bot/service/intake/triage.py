"""Reproducing new bug reports without being asked, by `triage` in the repository's config."""

from datetime import timedelta

from bot.github.webhooks import IssuesEvent
from bot.service.context import Delivery
from bot.service.intake import admit
from bot.service.intake.config import config_or_defaults
from bot.store import JobKind

NEW_FOR = timedelta(days=7)
"""How long an issue counts as new, so that labelling a backlog starts nothing."""


async def on_labelled(delivery: Delivery, event: IssuesEvent) -> None:
    """Reproduce a new issue that has got a triage label, unless it has had a run or awaits one."""
    config = await config_or_defaults(delivery.repo)
    label = next(filter(event.concerns, config.triage), None)
    told, when = event.issue, event.issue.updated_at
    if not (label and when and told.created_at) or when - told.created_at > NEW_FOR:
        return
    if told.locked or await delivery.runs(told.number):
        return
    now = await delivery.repo.issue(told.number)  # the delivery may be late
    is_asked_for = any(map(now.has_label, admit.jobs_by_label(config.label)))
    if now.state == "open" and not is_asked_for:
        cause = f"triage-{told.number}"
        await admit.start(delivery, JobKind.REPRODUCE, told, cause, when, label, is_unasked=True)
