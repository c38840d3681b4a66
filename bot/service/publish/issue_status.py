"""Keeping what we have said on an issue true to its pull request."""

from collections.abc import Sequence

from bot import report
from bot.github.api.repository import Repo, marked, marker_key
from bot.github.transport import unless_refused
from bot.report.github import answers
from bot.report.github.description import with_totals
from bot.report.github.sections import footer, headline
from bot.report.markdown import blocks
from bot.service.context import Context
from bot.service.stored_runs import log_url, task_of
from bot.store import InboxItem, Journal, Pull, Run


def status_key(run: Run) -> str:
    return f"status {run.id} {run.attempt}"


def _pointer_prefix(pull: Pull) -> str:
    return f"moved {pull.number} "


async def point_to_pull(repo: Repo, pull: Pull, item: InboxItem) -> None:
    """Reply to a request on the issue that it is answered on the pull request."""
    key = _pointer_prefix(pull) + item.key
    with unless_refused("say where the request is answered"):
        await repo.comment_once(pull.issue, key, answers.answered_on(pull.number))


async def update_issue(
    context: Context,
    repo: Repo,
    pull: Pull,
    rounds: Sequence[tuple[Run, Journal]],
    pull_url: str,
    *,
    has_moved: bool,
) -> None:
    """Rewrite our comments on the issue with the pull request's verdict and its total cost.

    `has_moved` says that the branch has a commit that is not proved yet.
    """
    first, journal = rounds[0]
    if not _shows_pull_request(first, journal, pull):
        return
    ends = [outcome for _, each in rounds if (outcome := each.view.outcome)]
    total = with_totals(ends or [pull.outcome])
    outcome = pull.outcome.model_copy(
        update=total.model_dump(include={"cost_usd", "seconds", "model"})
    )
    url = log_url(context.settings, first)
    if has_moved:
        verdict = answers.NO_PROOF_YET
        status = blocks(answers.pull_request_has_moved(pull_url), footer(outcome, url))
    else:
        verdict = headline(outcome)
        task, events, redact = task_of(journal), journal.events, context.redact
        said = {note.url for note in total.notes}
        notes = {
            n: x for n, x in (await context.store.notes.numbered(repo.id)).items() if x.url in said
        }
        status = report.ending(
            task, outcome, events, redact=redact, pull_url=pull_url, log_url=url, notes=notes
        )

    with unless_refused("update the issue"):  # it may be locked, or gone
        for comment in await repo.comments(pull.issue):
            key = marker_key(comment.body) if comment.user.login == repo.me.login else ""
            if key.startswith(_pointer_prefix(pull)):
                text = answers.answered_on(pull.number, verdict)
            elif key == status_key(first):
                text = status
            else:
                continue
            if comment.body != marked(key, text):
                await repo.edit_comment(comment, key, text)


def _shows_pull_request(run: Run, journal: Journal, pull: Pull) -> bool:
    """Check that the run's comment has no progress, question or failure newer than the proof."""
    if not run.state.has_ended:
        return False
    is_superseded = bool(pull.proved_at and pull.proved_at > journal.events[-1].at)
    return is_superseded or run.outcome in ("proved", "checked", "unproved")
