"""Reading the unanswered review requests on a pull request."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from datetime import datetime

from bot.domain import Suggestion, Thread
from bot.github.api.pulls import Pulls
from bot.github.api.repository import Repo
from bot.github.commands import (
    CommandLine,
    find_command,
    is_for_someone_else,
    is_one_paragraph,
    suggestion_in,
)
from bot.github.models import Review, ReviewComment
from bot.github.reading.edits import edited_since
from bot.github.reading.hidden import hidden_urls, left_out_as_hidden
from bot.github.reading.posts import PostReader
from bot.github.reading.threads import INLINE, inline_thread


@dataclass(frozen=True)
class ReviewRequests:
    threads: tuple[Thread, ...]
    keys: tuple[str, ...]
    """The keys of the comments and reviews behind the requests, so that each counts once."""
    left_out: tuple[str, ...] = ()
    at: datetime | None = None
    """When the latest of them was submitted."""


async def read_requests(
    repo: Repo,
    number: int,
    answered: Collection[str],
    is_instruction: Callable[[CommandLine], bool],
    *,
    only: Collection[str] | None = None,
) -> ReviewRequests:
    """Fetch the unanswered requests, so that a review's first event finds the whole review."""

    def asks_for_work(body: str, *, by_default: bool) -> bool:
        line = find_command(body, repo.me.login)
        if line and is_instruction(line):
            return True
        if line and is_one_paragraph(body):
            return False
        return by_default and not is_for_someone_else(body, repo.me.login)

    pulls = Pulls(repo)
    # A review submitted between these two reads is missing from the first, and so waits whole.
    reviews = {review.id: review for review in await pulls.reviews(number)}
    comments = await pulls.review_comments(number)
    asking = [
        comment
        for comment in comments
        if f"review-comment-{comment.id}" not in answered
        and (only is None or f"{INLINE}{comment.thread}" in only)
        and (review := reviews.get(comment.pull_request_review_id or 0))
        and asks_for_work(comment.body, by_default=review.state in _REQUEST_STATES)
        and await repo.role(comment.user) == "writer"
    ]
    resolved = await pulls.resolved_threads(number) if asking else set()
    asking = [comment for comment in asking if comment.thread not in resolved]
    with_comments = {comment.pull_request_review_id for comment in asking}
    bodies = [
        review
        for review in reviews.values()
        if f"review-{review.id}" not in answered
        and only is None
        and review.body.strip()
        and asks_for_work(review.body, by_default=_is_request(review, with_comments))
        and await repo.role(review.user) == "writer"
    ]
    hidden = await hidden_urls(repo, [*reviews.values(), *comments]) if asking or bodies else set()
    asked_in = {comment.thread for comment in asking}
    wanted: list[Review | ReviewComment] = [*bodies, *(c for c in comments if c.thread in asked_in)]
    left_out = [left_out_as_hidden(each.user.login) for each in wanted if each.html_url in hidden]
    bodies = [review for review in bodies if review.html_url not in hidden]
    asking = [comment for comment in asking if comment.html_url not in hidden]
    latest = {comment.thread: comment for comment in asking}
    reader = PostReader(repo)
    threads = [await _from_review(reader, number, review) for review in bodies]
    threads += [
        await _from_comments(repo, reader, comments, last, hidden) for last in latest.values()
    ]
    keys = [f"review-{r.id}" for r in bodies] + [f"review-comment-{c.id}" for c in asking]
    sent = [*bodies, *(reviews[c.pull_request_review_id or 0] for c in asking)]
    at = max(filter(None, (review.submitted_at for review in sent)), default=None)
    return ReviewRequests(tuple(threads), tuple(keys), tuple(left_out), at)


async def is_listed(repo: Repo, number: int, said: Review | ReviewComment) -> bool:
    """Check whether the API lists this review or comment yet. It can lag behind the webhook."""
    pulls, review = Pulls(repo), said.id
    if isinstance(said, ReviewComment):
        if said.id not in {comment.id for comment in await pulls.review_comments(number)}:
            return False
        review = said.pull_request_review_id or 0
    return review in {each.id for each in await pulls.reviews(number)}


_REQUEST_STATES = ("COMMENTED", "CHANGES_REQUESTED")
"""The review states whose comments are requests. Not an approval: a push would dismiss it."""


def _is_request(review: Review, with_comments: Collection[int | None]) -> bool:
    return review.state == "CHANGES_REQUESTED" or (
        review.state == "COMMENTED" and review.id in with_comments
    )


async def _from_review(reader: PostReader, number: int, review: Review) -> Thread:
    resource = f"pulls/{number}/reviews/{review.id}"
    post = await reader.post(review.user, review.body, review.html_url, resource)
    return Thread(id=f"review-{review.id}", posts=(post,), commit=review.commit_id)


async def _from_comments(
    repo: Repo,
    reader: PostReader,
    comments: Sequence[ReviewComment],
    last: ReviewComment,
    hidden: Collection[str],
) -> Thread:
    """Build the thread, without hidden posts or what outsiders wrote after the request."""
    thread = [comment for comment in comments if comment.thread == last.thread]
    posts = [
        await reader.comment(comment)
        for comment in thread
        if comment.html_url not in hidden
        and (
            (comment.id <= last.id and not edited_since(comment, last.created_at))
            or await repo.role(comment.user) == "writer"
        )
    ]
    built = inline_thread(thread[0], posts)
    return built.model_copy(update={"suggestion": _suggestion(built, last)})


def _suggestion(thread: Thread, last: ReviewComment) -> Suggestion | None:
    found, marked = suggestion_in(last.body), thread.marked
    if not found or not marked or marked.start_is_old or marked.end_is_old:
        return None
    return Suggestion(
        commit=thread.commit,
        start=marked.start,
        end=marked.end,
        text=found[0],
        alone=found[1] and not last.in_reply_to_id,
    )
