"""A delivery's first stop: who sent it, and what it is a cue for."""

import structlog

from bot.github.commands import is_for_someone_else, read_command
from bot.github.models import Comment
from bot.github.pulls import Pulls
from bot.github.task import read_post, with_linked
from bot.github.webhooks import (
    AccessEvent,
    CheckEvent,
    CommentEvent,
    IssuesEvent,
    PullEvent,
    RepositoryEvent,
    ReviewCommentEvent,
    ReviewEvent,
    WebhookEvent,
)
from bot.service import admit, labels
from bot.service.access import stop_runs_without_access
from bot.service.context import Context
from bot.service.delivery import Delivery
from bot.service.describe import describe
from bot.service.obey import Order, obey
from bot.store import Pull

log = structlog.get_logger()


async def receive(context: Context, delivery_id: str, event: WebhookEvent) -> int | None:
    """Returns the issue whose runs and inbox are now worth a look."""
    if isinstance(event, AccessEvent):
        act = labels.on_installed if event.is_gain else stop_runs_without_access
        await act(context, event.installation.id)
        return None
    if not await context.serves(event.repository.full_name):
        log.warning(
            "ignored: its owner is not in REPROBOT_ALLOWED_ACCOUNTS",
            repository=event.repository.full_name,
        )
        return None
    pull = await _our_pull(context, event)
    issue = pull.issue if pull else _plain_issue(event)
    if issue is None:
        return None
    repo = await context.app.repo(event.installation.id, event.repository)
    await _act(Delivery(delivery_id, event, context, repo), issue, pull)
    return issue


async def _act(delivery: Delivery, issue: int, pull: Pull | None) -> None:
    event = delivery.event
    match event:
        case IssuesEvent(action="unlabeled"):
            await admit.on_unlabelled(delivery, event)
        case IssuesEvent(action="closed"):
            await admit.on_closed(delivery, event)
        case IssuesEvent():
            await admit.on_labelled(delivery, event)
        case CommentEvent():
            await _on_comment(delivery, event.comment, issue, pull)
        case ReviewEvent() | ReviewCommentEvent() if pull:
            await _on_review(delivery, event, pull)
        case PullEvent() if pull:
            await _on_pull(delivery, event, pull)
        case CheckEvent() if pull:
            await delivery.cue(f"checks-{delivery.id}", "checks", issue, pull)


async def _our_pull(context: Context, event: RepositoryEvent) -> Pull | None:
    """By our own records, so that a fork's branch cannot pass for ours by its name."""
    pulls, repository = context.store.pulls, event.repository.id
    match event:
        case IssuesEvent():
            return None
        case CommentEvent():
            return await pulls.newest(repository_id=repository, number=event.issue.number)
        case CheckEvent():
            return await pulls.newest(repository_id=repository, head=event.sha)
    return await pulls.newest(repository_id=repository, number=event.pull_request.number)


def _plain_issue(event: WebhookEvent) -> int | None:
    if isinstance(event, IssuesEvent | CommentEvent) and event.issue.pull_request is None:
        return event.issue.number
    return None


async def _on_comment(delivery: Delivery, comment: Comment, issue: int, pull: Pull | None) -> None:
    repo = delivery.repo
    command = read_command(comment.body, repo.me.login)
    runs = [run for run in await delivery.runs(issue) if run.purpose != "proof"]
    expected = any(not run.finished or run.outcome == "waiting" for run in runs)
    expected = expected and not is_for_someone_else(comment.body, repo.me.login)
    if not (command or expected) or await repo.role(comment.user) != "writer":
        return
    posts = await with_linked(repo, pull.number if pull else issue, comment)
    await obey(
        delivery, Order(f"comment-{comment.id}", command, posts, comment.created_at, issue, pull)
    )


async def _on_review(
    delivery: Delivery, event: ReviewEvent | ReviewCommentEvent, pull: Pull
) -> None:
    repo = delivery.repo
    said = event.review if isinstance(event, ReviewEvent) else event.comment
    if await repo.role(said.user) != "writer":
        return
    if isinstance(event, ReviewEvent):
        key, at = f"review-{said.id}", event.review.submitted_at
        if event.review.state == "APPROVED" and pull.ci_held:
            await delivery.cue(f"{key}-approval", "release", pull.issue, pull)
    else:
        key, at = f"review-comment-{said.id}", event.comment.created_at
    command = read_command(said.body, repo.me.login)
    if command and command.verb not in ("instruction", "start"):
        post = await read_post(repo, said.user, said.body, said.html_url, resource=None)
        await obey(delivery, Order(key, command, (post,), at, pull.issue, pull))
    await delivery.cue(f"{key}-look", "review", pull.issue, pull)


async def _on_pull(delivery: Delivery, event: PullEvent, pull: Pull) -> None:
    if event.action == "closed":
        now = await Pulls(delivery.repo).get(pull.number)
        await delivery.context.store.pulls.change(pull, state="merged" if now.merged else now.state)
        if now.state == "closed":
            for run in await delivery.runs(pull.issue):
                if run.pull == pull.number:
                    await delivery.stop(run, f"{event.sender.login} closed the pull request.")
    elif event.sender.login != delivery.repo.me.login:
        # At once, since the new proof may have to wait for a revision to end.
        await describe(delivery.context, delivery.repo, pull)
        await delivery.cue(f"push-{delivery.id}", "push", pull.issue, pull)
