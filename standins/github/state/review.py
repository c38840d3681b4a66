"""Reviews, and their comment threads on a diff."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import TYPE_CHECKING

from standins.github.refusal import MAX_BODY, Refusal, check_comment, check_length, invalid
from standins.github.state import diff
from standins.github.state.post import Post

if TYPE_CHECKING:
    from standins.github.state.pull import Pull

RESOURCE = "PullRequestReviewComment"


@dataclass(frozen=True)
class Inline:
    """An inline comment for a review. A suggestion is just a body with a `suggestion` block."""

    path: str
    line: int
    body: str
    start_line: int | None = None
    side: str = "RIGHT"


@dataclass
class Anchor:
    """A thread's position in the diff: where it was started, and where those lines are now."""

    original: Inline
    original_commit: str
    original_place: diff.Place
    original_base: str
    commit: str
    line: int | None  # None once the thread is outdated
    position: int | None

    @classmethod
    def at(cls, pull: Pull, inline: Inline) -> Anchor:
        patch = _patch(pull, inline.path)
        if patch is None:
            raise _unresolved("path")
        place = diff.locate(patch, inline.side, inline.line)
        if place is None:
            raise _unresolved("line")
        first = inline.start_line
        if first is not None and not (
            first < inline.line and diff.locate(place.hunk, inline.side, first)
        ):
            raise _unresolved("start_line")
        head = pull.head_sha
        return cls(inline, head, place, pull.merge_base, head, inline.line, place.position)

    @property
    def start_line(self) -> int | None:
        if self.line is None or self.original.start_line is None:
            return None
        return self.original.start_line + self.line - self.original.line

    def follow(self, pull: Pull) -> None:
        at = self.original
        old, new = self.original_commit, pull.head_sha
        if at.side == "LEFT":
            old, new = self.original_base, pull.merge_base
        shift = diff.follow(pull.repo.git, old, new, at.path, at.start_line or at.line, at.line)
        self.line = self.position = None
        if shift is None:
            return
        if place := diff.locate(_patch(pull, at.path) or "", at.side, at.line + shift):
            self.commit, self.line, self.position = pull.head_sha, at.line + shift, place.position


@dataclass(eq=False, kw_only=True)
class ReviewComment(Post):
    review: Review = field(repr=False)
    body: str
    anchor: Anchor = field(repr=False)
    in_reply_to: ReviewComment | None = field(default=None, repr=False)
    resolved_by: str | None = None  # kept on a thread's first comment

    @property
    def pull(self) -> Pull:
        return self.review.pull

    @property
    def first(self) -> ReviewComment:
        return self.in_reply_to or self

    @property
    def replies(self) -> list[ReviewComment]:
        return [other for other in self.pull.review_comments if other.in_reply_to is self.first]

    @property
    def outdated(self) -> bool:
        return self.anchor.line is None

    def reply(self, by: str, text: str) -> ReviewComment:
        """Reply in this comment's thread. GitHub wraps the reply in an empty review."""
        with self.world.acting(by):
            review = Review.start(self.pull, by, "", ())
            reply = review.add(text, self.anchor, self.first)
            review.submit("COMMENTED")
            return reply

    def edit(self, by: str, body: str) -> None:
        with self.world.acting(by):
            check_comment(RESOURCE, body)
            if changes := self.rewrite(by, body):
                self.emit("edited", by, changes=changes)

    def resolve(self, by: str, resolved: bool = True) -> None:
        with self.world.acting(by):
            if resolved != bool(self.first.resolved_by):
                self.first.resolved_by = by if resolved else None
                action = "resolved" if resolved else "unresolved"
                event = "pull_request_review_thread"
                self.repo.emit(event, action, by, pull_request=self.pull, thread=self.first)

    def emit(self, action: str, by: str, **parts: object) -> None:
        event = "pull_request_review_comment"
        self.repo.emit(event, action, by, pull_request=self.pull, comment=self, **parts)


@dataclass(eq=False, kw_only=True)
class Review(Post):
    pull: Pull = field(repr=False)
    commit: str
    state: str = "PENDING"
    submitted_at: datetime | None = None
    comments: list[ReviewComment] = field(default_factory=list)

    @classmethod
    def start(cls, pull: Pull, by: str, body: str, comments: Sequence[Inline]) -> Review:
        if any((other.author, other.state) == (by, "PENDING") for other in pull.reviews):
            message = "user_id can only have one pending review per pull request"
            raise invalid("PullRequestReview", field="user_id", message=message)
        check_length("PullRequestReview", "body", body, MAX_BODY)
        review = cls(repo=pull.repo, pull=pull, author=by, body=body or None, commit=pull.head_sha)
        for inline in comments:
            review.add(inline.body, Anchor.at(pull, inline))
        return review

    def add(self, body: str, anchor: Anchor, to: ReviewComment | None = None) -> ReviewComment:
        check_comment(RESOURCE, body)
        self.comments.append(
            ReviewComment(
                repo=self.repo,
                review=self,
                author=self.author,
                body=body,
                anchor=anchor,
                in_reply_to=to,
            )
        )
        return self.comments[-1]

    def submit(self, state: str) -> None:
        """Submit the review, emitting one event for it (without comments) and one per comment."""
        with self.world.acting(self.author) as now:
            self._check(state)
            self.state, self.submitted_at, self.pull.updated_at = state, now, now
            if self not in self.pull.reviews:
                self.pull.reviews.append(self)
            self.pull.review_comments.extend(self.comments)
            self._emit("submitted", self.author)
            for comment in self.comments:
                comment.emit("created", self.author)

    def dismiss(self, by: str) -> None:
        with self.world.acting(by):
            self.state = "DISMISSED"
            self._emit("dismissed", by)

    def _check(self, state: str) -> None:
        if state not in ("COMMENTED", "APPROVED", "CHANGES_REQUESTED"):
            raise ValueError(f"A review cannot be submitted as {state!r}.")
        if self.state != "PENDING":
            raise _unprocessable("Could not submit a review that is not pending")
        if state != "COMMENTED" and self.author == self.pull.author:
            verb = "approve" if state == "APPROVED" else "request changes on"
            raise _unprocessable(f"Review Can not {verb} your own pull request")
        if state != "APPROVED" and not (self.body or self.comments):
            raise _unprocessable("You need to leave a comment.")

    def _emit(self, action: str, by: str) -> None:
        self.repo.emit("pull_request_review", action, by, pull_request=self.pull, review=self)


def _patch(pull: Pull, path: str) -> str | None:
    return next((file.patch for file in pull.files if file.path == path), None)


def _unresolved(name: str) -> Refusal:
    field = f"pull_request_review_thread.{name}"
    return invalid(RESOURCE, field=field, message=f"{field} must be part of the diff")


def _unprocessable(error: str) -> Refusal:
    return Refusal(422, "Unprocessable Entity", [error])
