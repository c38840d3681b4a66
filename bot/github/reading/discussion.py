"""Reading what else has been said on a pull request, as background to a writer's request.

The rules are an issue's. A writer who asks for work vouches for what was there to read at the time,
and not for what anyone but a writer has written or edited since.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from bot.domain import Post, Thread
from bot.github.api.pulls import Pulls
from bot.github.api.repository import Repo
from bot.github.models import Comment, Review, ReviewComment
from bot.github.reading.edits import edited_since
from bot.github.reading.hidden import hidden_urls, left_out_as_hidden
from bot.github.reading.posts import PostReader
from bot.github.reading.threads import INLINE, inline_thread

LONGEST_DISCUSSION = 100_000
"""The most characters of background. The oldest posts are the first to be left out."""

Said = Comment | Review


@dataclass(frozen=True)
class Discussion:
    conversation: tuple[Post, ...]
    open_threads: tuple[Thread, ...]
    left_out: tuple[str, ...]


async def read_discussion(
    repo: Repo, number: int, requests: Sequence[Thread], when: datetime
) -> Discussion:
    """Return the conversation and the other open threads, as they were when a writer asked.

    Requests that are all about particular code bring no bots' posts and no other threads. Those
    would hold CI at every review, wherever a bot reports coverage or a preview.
    """
    is_general = any(not thread.path for thread in requests)
    pulls = Pulls(repo)
    comments = await repo.comments(number)
    reviews = {review.id: review for review in await pulls.reviews(number) if review.submitted_at}
    inline = await _in_open_threads(repo, number, requests) if is_general else []
    asked = {post.url for thread in requests for post in thread.posts}

    def appeared(said: Said) -> datetime:
        if isinstance(said, Review):
            return said.submitted_at or when
        if isinstance(said, ReviewComment):  # it can be drafted long before its review is sent
            review = reviews.get(said.pull_request_review_id or 0)
            return max(said.created_at, appeared(review)) if review else when
        return said.created_at

    everything: list[Said] = [*comments, *reviews.values(), *inline]
    wanted = [
        said
        for said in sorted(everything, key=appeared)
        if said.html_url not in asked
        and said.body.strip()
        and said.user.login != repo.me.login
        and (is_general or not said.user.is_bot)
    ]
    if not wanted:
        return Discussion((), (), ())
    hidden = await hidden_urls(repo, everything)
    await repo.prefetch_roles(said.user for said in wanted)
    # Times are in whole seconds. In the request's own second, the order of the comments decides.
    earlier = next((comments[:i] for i, c in enumerate(comments) if c.html_url in asked), [])

    async def why_left_out(said: Said) -> str | None:
        if said.html_url in hidden:
            return left_out_as_hidden(said.user.login)
        if await repo.role(said.user) == "writer":
            return None
        if appeared(said) > when or (appeared(said) == when and said not in earlier):
            return f"a comment by {said.user.login}, written after the request"
        is_edited = await _is_edited(pulls, said, when)
        return f"a comment by {said.user.login}, edited after the request" if is_edited else None

    reasons = [await why_left_out(said) for said in wanted]
    trusted = [said for said, why in zip(wanted, reasons, strict=True) if not why]
    shown, left_out = _newest(trusted), list(filter(None, reasons))
    if surplus := len(trusted) - len(shown):
        left_out.append(f"{surplus} of the pull request's comments, for want of room")
    return Discussion(*await _read(repo, number, shown), tuple(left_out))


async def _in_open_threads(
    repo: Repo, number: int, requests: Sequence[Thread]
) -> list[ReviewComment]:
    """Return the comments of the threads that are not resolved, requests, or answered by us."""
    comments = await Pulls(repo).review_comments(number)
    last_to_speak = {comment.thread: comment.user.login for comment in comments}
    asked = {thread.id for thread in requests}
    threads = {
        thread
        for thread, login in last_to_speak.items()
        if login != repo.me.login and f"{INLINE}{thread}" not in asked
    }
    threads -= await Pulls(repo).resolved_threads(number) if threads else set()
    return [comment for comment in comments if comment.thread in threads]


async def _is_edited(pulls: Pulls, said: Said, since: datetime) -> bool:
    if isinstance(said, Comment):
        return edited_since(said, since)
    at = await pulls.review_edited_at(said)
    return at is not None and at >= since


def _newest(posts: Sequence[Said]) -> list[Said]:
    """Return the newest posts that fit in LONGEST_DISCUSSION, oldest first."""
    kept, room = [], LONGEST_DISCUSSION
    for said in reversed(posts):
        hunk = said.diff_hunk if isinstance(said, ReviewComment) and not said.in_reply_to_id else ""
        if (size := len(said.body) + len(hunk)) <= room:
            kept.append(said)
            room -= size
    return kept[::-1]


async def _read(
    repo: Repo, number: int, shown: Sequence[Said]
) -> tuple[tuple[Post, ...], tuple[Thread, ...]]:
    """Return the conversation and the threads. The newest posts have first call on the limits."""
    reader = PostReader(repo)
    posts: dict[Said, Post] = {}
    for said in reversed(shown):
        if isinstance(said, Review):
            resource = f"pulls/{number}/reviews/{said.id}"
            posts[said] = await reader.post(said.user, said.body, said.html_url, resource)
        else:
            posts[said] = await reader.comment(said)
    inline: dict[int, list[ReviewComment]] = defaultdict(list)
    for said in shown:
        if isinstance(said, ReviewComment):
            inline[said.thread].append(said)
    return (
        tuple(posts[said] for said in shown if not isinstance(said, ReviewComment)),
        tuple(inline_thread(each[0], [posts[said] for said in each]) for each in inline.values()),
    )
