"""Locked conversations, where GitHub refuses an App's comments but still takes its labels."""

import structlog

from bot.github.api.repository import Repo
from bot.github.transport import Locked, unless_refused
from bot.report.github import answers

LABEL = "Reprobot: unlock to continue"
COLOUR = "d93f0b"
DESCRIPTION = "Reprobot cannot comment on a locked conversation, so it does no work there"

log = structlog.get_logger()


async def why_locked(repo: Repo, number: int, run_id: str) -> str | None:
    """Return a reason to stop the run if a lock blocks its comments, and label the conversation.

    Whether a lock blocks the App is tested by commenting, since GitHub does not document it.
    """
    issue = await repo.find_issue(number)
    if not (issue and issue.locked):
        return None
    try:
        await repo.comment_once(number, f"locked {run_id}", answers.LOCKED_BUT_WORKING)
    except Locked:
        await mark_locked(repo, number)
        return "The conversation is locked, so Reprobot cannot comment on it."
    return None


async def mark_locked(repo: Repo, number: int) -> None:
    """Add a label, and log a warning, to show that the App cannot comment on the conversation."""
    where = {"repository": f"{repo.owner}/{repo.name}", "issue": number}
    log.warning("cannot comment: the conversation is locked", **where)
    with unless_refused("label a locked conversation"):
        await repo.create_label(LABEL, COLOUR, DESCRIPTION)
        await repo.add_label(number, LABEL)


async def on_unlocked(repo: Repo, number: int, delivery_id: str) -> None:
    """Replace the "unlock to continue" label with a comment, now that one can be posted."""
    if (await repo.issue(number)).has_label(LABEL):
        await repo.comment_once(number, f"unlocked {delivery_id}", answers.WAS_LOCKED)
        await repo.remove_label(number, LABEL)
