"""Routing a webhook delivery: checking its sender and passing it to the right handler."""

from datetime import UTC, datetime, timedelta
from functools import partial

import structlog

from bot.domain import Post
from bot.errors import ReprobotError, is_transient
from bot.github.api.pulls import Pulls
from bot.github.client import read_until
from bot.github.commands import find_command, is_for_someone_else
from bot.github.models import Comment, Issue, ReviewComment
from bot.github.reading.posts import bare_post
from bot.github.reading.reviews import is_listed
from bot.github.reading.task import with_linked
from bot.github.transport import Locked
from bot.github.webhooks import (
    AccessEvent,
    CheckEvent,
    CommentEvent,
    IssuesEvent,
    PressEvent,
    PullEvent,
    RepositoryEvent,
    ReviewCommentEvent,
    ReviewEvent,
    WebhookEvent,
)
from bot.patterns import same_label
from bot.report.github import answers
from bot.report.markdown import code
from bot.run.outcome import reason_for
from bot.service.context import Context, Delivery
from bot.service.decide import expects_comments
from bot.service.intake import admit, buttons, labels, other_proofs, triage
from bot.service.intake.commands import BACKPORT, handle_command, is_instruction, parse
from bot.service.intake.config import read_label
from bot.service.intake.request import CommandRequest
from bot.service.jobs.repair import PENDING_CHECKS_WAIT, overdue_key
from bot.service.publish import locked, outbox
from bot.service.publish.ci_hold import warn_of_held_merge
from bot.service.publish.description import describe
from bot.service.stopping import stop_runs_without_access
from bot.store import ItemKind, JobKind, Pull

UNLISTED_REVIEW_WAIT = timedelta(minutes=2)

log = structlog.get_logger()


async def receive(
    context: Context, delivery_id: str, event: WebhookEvent, *, last_try: bool = False
) -> int | None:
    """Handle a delivery, and return the number of the issue whose inbox to process next, if any."""
    if isinstance(event, AccessEvent):
        act = labels.on_installed if event.is_gain else stop_runs_without_access
        await act(context, event.installation.id)
        return None
    if not await context.app.serves(event.repository.full_name.partition("/")[0]):
        log.warning(
            "ignored: its owner is not in REPROBOT_ALLOWED_ACCOUNTS",
            repository=event.repository.full_name,
        )
        return None
    pull, number = await _place_of(context, event)
    if not number:
        return None
    repo = await context.app.repo(event.installation.id, event.repository)
    delivery = Delivery(delivery_id, event, context, repo)
    if pull and await _is_about_a_backport(delivery, pull):
        pull = None
    issue = pull.issue if pull else number
    try:
        if event.action == "unlocked":
            await outbox.send_now(context, repo.id, number)
            await locked.on_unlocked(repo, number, delivery_id)
        elif pull or _is_on_issue(event):
            await _dispatch(delivery, issue, pull)
        else:
            await _on_other_pull(delivery, issue)
    except Locked:
        await locked.mark_locked(repo, number)
    except Exception as error:
        if (is_transient(error) and not last_try) or not await _is_a_request(delivery):
            raise
        log.warning("could not act", exc_info=not isinstance(error, ReprobotError))
        text = answers.could_not_act(reason_for(error, context.redact).detail)
        await outbox.answer(delivery, number, delivery_id, text)
    return issue if pull or _is_on_issue(event) or await delivery.runs(issue) else None


async def _is_about_a_backport(delivery: Delivery, pull: Pull) -> bool:
    """Check whether a comment on a merged pull request of ours asks for a backport, or follows one.

    The pull request then takes the place of the issue, as anyone else's does.
    """
    event = delivery.event
    if not isinstance(event, CommentEvent):
        return False
    if pull.state != "merged" and not (event.issue.pull_request or {}).get("merged_at"):
        return False
    line = find_command(event.comment.body, delivery.repo.me.login)
    return bool((line and parse(line)[0] is BACKPORT) or await delivery.runs(pull.number))


async def _is_a_request(delivery: Delivery) -> bool:
    """Return whether the delivery is a writer's command, or their use of the label or a button."""
    event, repo = delivery.event, delivery.repo
    match event:
        case (
            CommentEvent(comment=said) | ReviewCommentEvent(comment=said) | ReviewEvent(review=said)
        ):
            asks = find_command(said.body, repo.me.login) is not None
        case IssuesEvent(action="labeled" | "opened"):
            asks = any(map(event.concerns, admit.jobs_by_label(await read_label(repo))))
        case PressEvent():
            asks = True
        case _:
            asks = False
    return asks and await repo.role(event.sender) == "writer"


async def _dispatch(delivery: Delivery, issue: int, pull: Pull | None) -> None:
    event = delivery.event
    match event:
        case IssuesEvent(action="unlabeled"):
            await admit.on_unlabelled(delivery, event)
        case IssuesEvent(action="closed"):
            await admit.on_closed(delivery, event)
        case IssuesEvent(action="transferred" | "deleted"):  # neither can be undone
            await admit.stop_runs(delivery, event)
        case IssuesEvent():
            await admit.on_labelled(delivery, event)
            await triage.on_labelled(delivery, event)
        case CommentEvent():
            await _on_comment(delivery, event.comment, issue, pull)
        case ReviewEvent() | ReviewCommentEvent() if pull:
            await _on_review(delivery, event, pull)
        case PullEvent() if pull:
            await _on_pull(delivery, event, pull)
        case CheckEvent() if pull:
            await _on_check(delivery, event, pull)
        case PressEvent() if pull:
            await buttons.on_press(delivery, event, pull)


async def _on_other_pull(delivery: Delivery, number: int) -> None:
    """Handle an event on a pull request that Reprobot did not open, or has no record of."""
    match event := delivery.event:
        case PullEvent(action="labeled"):
            await _on_pull_labelled(delivery, event, answers.ON_THEIR_PULL_REQUEST)
        case PullEvent(action="closed"):
            await _on_other_pull_closed(delivery, event)
        case PullEvent():
            await other_proofs.on_new_commit(delivery, event)
        case PressEvent():
            await buttons.on_other_press(delivery, event, number)
        case CommentEvent():
            await _on_comment(delivery, event.comment, number, None, event.issue)
        case ReviewEvent() | ReviewCommentEvent():
            await _on_other_review(delivery, event)


async def _on_other_review(delivery: Delivery, event: ReviewEvent | ReviewCommentEvent) -> None:
    """Handle a writer's command in a review. Their other remarks are for its author."""
    repo, theirs = delivery.repo, event.pull_request
    said = event.review if isinstance(event, ReviewEvent) else event.comment
    line = find_command(said.body, repo.me.login)
    if not line or await repo.role(said.user) != "writer":
        return
    if isinstance(said, ReviewComment):
        key, at = f"review-comment-{said.id}", said.created_at
        # A reply has its thread's commit, which need not be the one that its writer saw.
        commit = None if said.in_reply_to_id else said.original_commit_id
        place = f"{said.path}:{said.line}" if said.line else said.path
        text = f"On {code(place)}:\n\n{said.body}"
    else:
        key, text = f"review-{said.id}", said.body
        at, commit = said.submitted_at or datetime.now(UTC), said.commit_id
    posts = (await bare_post(repo, said.user, text, said.html_url),)
    await handle_command(
        CommandRequest(delivery, line, key, posts, at, theirs.number, None, commit, theirs)
    )


async def _on_other_pull_closed(delivery: Delivery, event: PullEvent) -> None:
    """Stop the work that has no pull request of its own yet, unless theirs has been reopened."""
    told = event.pull_request
    runs = [
        run
        for run in await delivery.runs(told.number)
        if run.other_pull and not (run.pull or run.other_pull.merge_commit or run.state.has_ended)
    ]
    read = partial(Pulls(delivery.repo).get, told.number)
    if runs and (await admit.confirm_closed(read, told.updated_at))[1]:
        for run in runs:
            await delivery.stop(run, f"{event.sender.login} closed the pull request.")


async def _on_pull_labelled(delivery: Delivery, event: PullEvent, answer: str) -> None:
    repo, name = delivery.repo, event.label.name if event.label else ""
    is_ours = same_label(name, await read_label(repo))
    if is_ours and await repo.role(event.sender) == "writer":
        await repo.comment_once(event.pull_request.number, f"answer {delivery.id}", answer)


def _number(event: RepositoryEvent) -> int:
    """Return the number of the issue or pull request on which the event happened."""
    assert not isinstance(event, CheckEvent | PressEvent)
    if isinstance(event, IssuesEvent | CommentEvent):
        return event.issue.number
    return event.pull_request.number


async def _place_of(context: Context, event: RepositoryEvent) -> tuple[Pull | None, int | None]:
    """Return the event's pull request if it is ours, and the number that the event is about."""
    if isinstance(event, PressEvent) and (run := await other_proofs.pressed_proof(context, event)):
        return None, run.issue
    if pull := await _our_pull(context, event):
        return pull, pull.number
    return None, None if isinstance(event, CheckEvent | PressEvent) else _number(event)


async def _our_pull(context: Context, event: RepositoryEvent) -> Pull | None:
    """Return the event's pull request if our records have it. A fork can copy a branch name."""
    pulls, repository = context.store.pulls, event.repository.id
    match event:
        case IssuesEvent():
            return None
        case CheckEvent():
            if pull := await pulls.newest(repository_id=repository, head=event.sha):
                return pull
            # The record has the head that was last proved, and CI can be quicker than a proof.
            ours = await pulls.find(repository_id=repository, state="open")
            return next((pull for pull in ours if pull.branch in event.branches), None)
        case PressEvent():
            ours = (await pulls.find(repository_id=repository))[::-1]
            by_head = (pull for pull in ours if pull.head == event.sha)
            by_branch = (pull for pull in ours if pull.branch == event.branch)
            return next(by_head, None) or next(by_branch, None)
    return await pulls.newest(repository_id=repository, number=_number(event))


def _is_on_issue(event: WebhookEvent) -> bool:
    return isinstance(event, IssuesEvent | CommentEvent) and event.issue.pull_request is None


async def _on_comment(
    delivery: Delivery, comment: Comment, issue: int, pull: Pull | None, other: Issue | None = None
) -> None:
    repo = delivery.repo
    line = find_command(comment.body, repo.me.login)
    expected = expects_comments(await delivery.runs(issue))
    expected = expected and not is_for_someone_else(comment.body, repo.me.login)
    if not (line or expected) or await repo.role(comment.user) != "writer":
        return
    posts = await with_linked(repo, pull.number if pull else issue, comment)
    if not posts:
        log.info("ignored: the comment has been hidden")
        return
    key = f"comment-{comment.id}"
    await handle_command(
        CommandRequest(
            delivery, line, key, posts, comment.created_at, issue, pull, other_pull=other
        )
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
            await delivery.add_to_inbox(f"{key}-approval", ItemKind.RELEASE_CI, pull.issue, pull)
    else:
        key, at = f"review-comment-{said.id}", event.comment.created_at
    posts: tuple[Post, ...] = ()
    if line := find_command(said.body, repo.me.login):
        posts = (await bare_post(repo, said.user, said.body, said.html_url),)
        if not is_instruction(line):
            await handle_command(CommandRequest(delivery, line, key, posts, at, pull.issue, pull))
            posts = ()
    listed = await read_until(lambda: is_listed(repo, pull.number, said), bool)
    later = None if listed else datetime.now(UTC) + UNLISTED_REVIEW_WAIT
    # An inbox item with posts is a command, and gets a reply even if it starts no run.
    await delivery.add_to_inbox(
        f"{key}-look", JobKind.REVISE, pull.issue, pull, posts=posts, not_before=later
    )


async def _on_check(delivery: Delivery, event: CheckEvent, pull: Pull) -> None:
    await delivery.add_to_inbox(f"checks-{delivery.id}", JobKind.REPAIR, pull.issue, pull)
    if event.failed:
        key, due = overdue_key(delivery.id, event.sha), datetime.now(UTC) + PENDING_CHECKS_WAIT
        await delivery.add_to_inbox(key, JobKind.REPAIR, pull.issue, pull, not_before=due)


async def _on_pull(delivery: Delivery, event: PullEvent, pull: Pull) -> None:
    if event.action == "closed":
        await _on_pull_closed(delivery, event, pull)
    elif event.action == "labeled":
        await _on_pull_labelled(delivery, event, answers.LABEL_IS_FOR_ISSUES)
    elif event.action == "synchronize" and event.sender.login != delivery.repo.me.login:
        # Update the description now, since the new proof may have to wait for a revision to end.
        await describe(delivery.context, delivery.repo, pull)
        await delivery.add_to_inbox(f"push-{delivery.id}", ItemKind.PUSH, pull.issue, pull)


async def _on_pull_closed(delivery: Delivery, event: PullEvent, pull: Pull) -> None:
    """Record the pull request's state and stop its runs, unless it has been reopened since."""
    told = event.pull_request
    read = partial(Pulls(delivery.repo).get, pull.number)
    now, is_closed = await admit.confirm_closed(read, told.updated_at)
    state = "merged" if now.merged or told.merged else "closed" if is_closed else "open"
    await delivery.context.store.pulls.change(pull, state=state)
    if state != "open":
        for run in await delivery.runs(pull.issue):
            if run.pull == pull.number:
                await delivery.stop(run, f"{event.sender.login} closed the pull request.")
    if state == "merged":
        await warn_of_held_merge(delivery.repo, pull)
