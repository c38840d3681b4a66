"""One run for a labelled issue, with no server or queue, as a job in GitHub Actions makes it.

Admission, execution and publishing are the service's. A job that is run again starts with an empty
database, so what has been done already is read from GitHub.
"""

import asyncio
from dataclasses import dataclass
from datetime import datetime

from bot.domain.events import MaintainerMessage
from bot.errors import ReprobotError
from bot.github.api.fixed_token import NO_INSTALLATION
from bot.github.api.pulls import Pulls
from bot.github.api.repository import Repo, marker, marker_key
from bot.github.client import brief_best_effort
from bot.github.models import Comment, IssueEvent, PullRequest
from bot.github.webhooks import IssuesEvent
from bot.report.github import without_app
from bot.report.markdown import blocks
from bot.service.context import Context, Delivery
from bot.service.execute import abandon, execute_run
from bot.service.intake.admit import on_labelled
from bot.service.intake.config import read_label
from bot.service.publish import outbox
from bot.service.publish.issue_status import status_key
from bot.service.stored_runs import cause_of, run_id
from bot.store import Run


class NotStarted(ReprobotError):
    """The issue has no label that may start a run."""


class _ListedPull(PullRequest):
    created_at: datetime


@dataclass(frozen=True)
class Result:
    pull: PullRequest | None
    run: Run | None = None
    """The run that this job executed, or None if an earlier job had done it."""
    said: str = ""
    """The run's last comment on the issue, which is empty if GitHub refused it."""


async def event_for(repo: Repo, number: int) -> IssuesEvent:
    """Rebuild the event of an issue's labelling, as catch-up does. Raises NotStarted."""
    issue, label = await repo.issue(number), await read_label(repo)
    if issue.pull_request is not None:
        raise NotStarted(f"#{number} is a pull request, not an issue.")
    labelling = await _last_labelling(repo, number, label)
    if not labelling or not issue.has_label(label):
        raise NotStarted(
            f"#{number} does not have the label `{label}`. Someone with write access must add it, "
            "which vouches for the issue's text."
        )
    return IssuesEvent.model_validate(
        {
            "name": "issues",
            "action": "labeled",
            "installation": {"id": NO_INSTALLATION},
            "repository": await repo.details(),
            "sender": labelling.actor,
            "issue": issue,
            "label": labelling.label,
            "found_labelling": labelling.id,
        }
    )


async def run_once(
    context: Context, repo: Repo, event: IssuesEvent, *, approve: bool
) -> Result | None:
    """Do the run that a labelling asks for, unless it has been done. Raises NotStarted.

    Return None if the event is not about the trigger label.
    """
    number, label = event.issue.number, await read_label(repo)
    if not event.concerns(label):
        return None
    labelling = await _last_labelling(repo, number, label)
    await on_labelled(Delivery(f"job {labelling and labelling.id}", event, context, repo), event)
    labelling = await _last_labelling(repo, number, label)  # the first read may have been stale
    name = run_id(repo.id, cause_of(labelling)) if labelling else ""
    pull = await _pull_of(repo, name, labelling.created_at) if labelling else None
    run = await context.store.runs.newest(id=name)
    try:
        if not (run or pull):
            raise NotStarted(await _why_not_started(repo, event, label))
        if run and not await _has_ended(repo, run):
            if not pull:
                run = await _execute(context, repo, run, approve=approve)
                return await _result_of(repo, run)
            await _set_status(context, run, without_app.opened_before_interruption(pull.html_url))
        return Result(pull)
    finally:
        await outbox.send_now(context, repo.id, number)
        await _correct_comments(repo, number)


async def _has_ended(repo: Repo, run: Run) -> bool:
    """Check whether the run has ended, here or by its last status comment in an earlier job."""
    said = await _last_status(repo, run)
    return run.finished or bool(said and not said.startswith(without_app.UNFINISHED))


async def _result_of(repo: Repo, run: Run) -> Result:
    pull = await Pulls(repo).get(run.pull) if run.pull else None
    if pull and (body := without_app.with_no_commands(pull.body)) != pull.body:
        with brief_best_effort("say that commands do nothing"):
            await Pulls(repo).describe(pull.number, body)
    return Result(pull, run, without_app.with_no_commands(await _last_status(repo, run)))


async def _execute(context: Context, repo: Repo, run: Run, *, approve: bool) -> Run:
    """Execute a run until it ends or waits. With `approve`, give every approval that it needs."""
    runs = context.store.runs
    while True:
        try:
            await execute_run(context, run, last_try=True)
        except asyncio.CancelledError:
            if not (run := await runs.fresh(run)).finished:
                await _set_status(context, run, without_app.INTERRUPTED)
            raise
        except Exception as error:
            await abandon(context, run, error)
        run = await runs.fresh(run)
        if not (approve and run.state.is_waiting and run.reason and run.reason.asks_approval):
            break
        journal = await context.journal_of(run.id)
        await journal.append(MaintainerMessage(key=f"approval-{run.attempt}", approval=run.reason))
        run = await runs.reopen(run)
    if run.branch and not run.pull and await repo.branch_head(run.branch):
        where = without_app.pushed_without_pull(run.branch)
        await _set_status(context, run, blocks(await _last_status(repo, run), where))
    return run


async def _why_not_started(repo: Repo, event: IssuesEvent, label: str) -> str:
    if await repo.role(event.sender) != "writer":
        return f"{event.sender.login} added the label `{label}`, and has no write access."
    return (
        f"#{event.issue.number} is closed, or has lost its label or been edited by an outsider "
        f"since {event.sender.login} added it. To start a run, remove `{label}` and add it again."
    )


async def _last_labelling(repo: Repo, number: int, label: str) -> IssueEvent | None:
    return next((each for each in reversed(await repo.events(number)) if each.applies(label)), None)


async def _pull_of(repo: Repo, run: str, since: datetime) -> PullRequest | None:
    """Return the pull request that the run with this id has opened, even if it is closed by now."""
    newest_first = {"state": "all", "sort": "created", "direction": "desc"}
    async for pull in repo.client.each(_ListedPull, f"{repo.path}/pulls", under="", **newest_first):
        if pull.created_at < since:
            break
        if pull.user.login == repo.me.login and marker(f"pull {run}") in pull.body:
            return pull
    return None


async def _ours(repo: Repo, number: int) -> list[tuple[str, Comment]]:
    """Return our comments with their keys. Other workflows comment under the same login."""
    own = (each for each in await repo.comments(number) if each.user.login == repo.me.login)
    return [(key, each) for each in own if (key := marker_key(each.body))]


def _text_of(comment: Comment) -> str:
    return comment.body.rpartition(marker(marker_key(comment.body)))[0].rstrip()


async def _last_status(repo: Repo, run: Run) -> str:
    """Return the run's newest comment, of any attempt, or "" if it has none."""
    prefix = f"status {run.id} "
    said = [each for key, each in await _ours(repo, run.issue) if key.startswith(prefix)]
    return _text_of(said[-1]) if said else ""


async def _set_status(context: Context, run: Run, text: str) -> None:
    place = run.installation, context.repository_of(run), run.issue
    await outbox.send(context, *place, status_key(run), text, replaces=True)


async def _correct_comments(repo: Repo, number: int) -> None:
    """Say, under each of our comments that offers a command, what to do in its place."""
    with brief_best_effort("say that commands do nothing"):
        for key, comment in await _ours(repo, number):
            if (text := without_app.with_no_commands(_text_of(comment))) != _text_of(comment):
                await repo.edit_comment(comment, key, text)
