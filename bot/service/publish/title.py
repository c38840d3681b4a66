"""Keeping a pull request's title true to its change, unless a person has set it."""

from bot import report
from bot.domain import READY, Outcome, Task
from bot.domain.events import Published
from bot.github.api.pulls import Pulls
from bot.github.api.repository import Repo
from bot.github.transport import unless_refused
from bot.run.branch import CommitStyle
from bot.service.context import Context
from bot.service.stored_runs import task_of
from bot.store import Pull


def new_title(task: Task, outcome: Outcome, *, was_draft: bool) -> str:
    """Return the title that an outcome gives its open pull request, or "" to keep the old one.

    A revision's `title` names only its commit, unless that commit is the fix that a draft lacked.
    """
    if outcome.pull_title or not task.has_pull_request:
        return outcome.pull_title or outcome.title
    has_fix = outcome.work and outcome.work.whole != outcome.work.test
    completes_draft = was_draft and outcome.kind in READY and task.goal == "revise"
    return outcome.title if has_fix and completes_draft else ""


async def is_our_title(context: Context, pull: Pull, title: str) -> bool:
    """Check whether we wrote this title. A record with none is compared with its first outcome."""
    if pull.titles:
        return title in pull.titles
    journal = await context.journal_of(pull.run)
    first = next((each.outcome for each in journal.view.all(Published)), pull.outcome)
    return any(
        title == report.title(task_of(journal), first, redact=context.redact, style=style)
        for style in (CommitStyle(), CommitStyle(is_conventional=True))
    )


async def retitle(context: Context, repo: Repo, pull: Pull, title: str) -> bool:
    """Set the title unless a person has set it, and return whether it is now this one."""
    now = (await Pulls(repo).get(pull.number)).title
    if now != title and await is_our_title(context, pull, now):
        # Both count as ours until the edit is known to have arrived.
        await context.store.pulls.change(pull, titles=(now, title))
        with unless_refused("change the title"):
            await Pulls(repo).set_title(pull.number, title)
            now = title
    if now == title and await is_our_title(context, await context.store.pulls.fresh(pull), now):
        await context.store.pulls.change(pull, titles=(title,))
    return now == title
