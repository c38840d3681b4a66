"""Updating a pull request's description, and our comments on its issue, from the stored state."""

from bot import report
from bot.github.api.pulls import Pulls
from bot.github.api.repository import Repo, marked
from bot.github.models import PullRequest
from bot.report.github.additions import additions
from bot.service.context import Context
from bot.service.publish.issue_status import update_issue
from bot.service.publish.skip_ci import is_marked
from bot.service.stored_runs import log_url, rounds_of, task_of
from bot.store import Pull


async def describe(context: Context, repo: Repo, pull: Pull) -> tuple[PullRequest, tuple[str, ...]]:
    """Rewrite a pull request's description, keeping any text that a person has added.

    Return the pull request and the pages of the command log that did not fit.
    """
    # A delivery and a run may update it concurrently, and must each see what the other wrote.
    async with context.database.lock(f"describe {pull.id}"):
        return await _describe(context, repo, pull)


async def _describe(
    context: Context, repo: Repo, pull: Pull
) -> tuple[PullRequest, tuple[str, ...]]:
    every = await rounds_of(context, repo, pull.issue, pull.number)
    rounds = [every[0], *((run, journal) for run, journal in every[1:] if journal.view.last_push)]
    since = every[every.index(rounds[-1]) + 1 :]
    proofs = [
        run
        for run, journal in since
        if journal.view.last_ended and task_of(journal).goal == "prove"
    ]
    now = await Pulls(repo).get(pull.number)
    pull = await context.store.pulls.fresh(pull)
    theirs = additions(now.body, pull.descriptions)
    # Read the branch's head, since the pull request's `head` lags behind a push.
    head = await repo.branch_head(pull.branch) or now.head.sha
    others = (journal.view.outcome for _, journal in every[1:] if not journal.view.last_push)
    state = report.PullState(
        other_runs=tuple(filter(None, others)),
        proof_url=log_url(context.settings, proofs[-1]) if proofs else None,
        repository_url=now.html_url.rpartition("/pull/")[0],
        unproved_head=None if head == pull.head else head,
        ci_held=await is_ci_held(repo, pull, head),
        room=report.LIMIT - theirs.size,
    )
    shown = [report.Round(each.events, log_url(context.settings, run)) for run, each in rounds]
    task = task_of(rounds[0][1])
    text = report.description(task, pull.outcome, shown, redact=context.redact, pull=state)
    ours = marked(f"pull {pull.run}", text.body)
    if (body := theirs.around(ours)) != now.body:
        await context.store.pulls.change(pull, descriptions=(theirs.written_over, ours))
        await Pulls(repo).describe(pull.number, body)
    await update_issue(context, repo, pull, every, now.html_url, has_moved=head != pull.head)
    return now, text.overflow


async def is_ci_held(repo: Repo, pull: Pull, head: str) -> bool:
    """Check whether CI is held at this commit. A person's push has no marker, and starts it."""
    return pull.ci_held and is_marked(await Pulls(repo).commit_message(head))
