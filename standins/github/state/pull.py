"""Pull requests, with their reviews and comment threads. As on GitHub, each is also an issue."""

from __future__ import annotations

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime

from standins.github.refusal import MAX_BODY, Refusal, check_comment, check_length, invalid
from standins.github.state import diff
from standins.github.state.git import Commit, GitError
from standins.github.state.issue import Issue, IssueTracker, Post
from standins.github.state.push import Push

CLOSES = re.compile(r"\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?):?\s+#(\d+)\b", re.IGNORECASE)
RESOURCE = "PullRequestReviewComment"


@dataclass(eq=False, kw_only=True)
class Pull(Issue):
    head: str
    base: str
    head_repo: IssueTracker = field(repr=False)
    draft: bool = False
    head_sha: str = ""
    base_sha: str = ""
    merge_base: str = ""
    mergeable: bool | None = None  # None until first requested, and again after each push
    merged_by: str | None = None
    merged_at: datetime | None = None
    merge_commit_sha: str | None = None
    commits: list[Commit] = field(default_factory=list, repr=False)
    files: list[diff.FileChange] = field(default_factory=list, repr=False)
    reviews: list[Review] = field(default_factory=list, repr=False)
    review_comments: list[ReviewComment] = field(default_factory=list, repr=False)

    @property
    def merged(self) -> bool:
        return self.merged_at is not None

    @property
    def head_label(self) -> str:
        return f"{self.head_repo.owner}:{self.head}"

    @property
    def threads(self) -> list[ReviewComment]:
        """The first comment of each thread."""
        return [comment for comment in self.review_comments if comment.in_reply_to is None]

    def reviews_visible_to(self, login: str) -> list[Review]:
        """Return the submitted reviews, and the user's own pending one."""
        return [each for each in self.reviews if each.state != "PENDING" or each.author == login]

    def review(
        self, by: str, state: str = "COMMENTED", body: str = "", comments: Sequence[Inline] = ()
    ) -> Review:
        """Add a review: COMMENTED, APPROVED, CHANGES_REQUESTED, or PENDING to submit it later."""
        with self.world.acting(by):
            review = Review.start(self, by, body, comments)
            if state != "PENDING":
                review.submit(state)
            else:
                self.reviews.append(review)
            return review

    def review_comment(
        self, by: str, path: str, line: int, text: str, start_line: int | None = None
    ) -> ReviewComment:
        """Post one comment on the new side of the diff. GitHub wraps it in an empty review."""
        return self.review(by, comments=[Inline(path, line, text, start_line)]).comments[0]

    def set_draft(self, draft: bool, by: str) -> None:
        with self.world.acting(by):
            if draft and not self.repo.allow_drafts:
                raise _no_drafts()
            if draft != self.draft:
                self.draft = draft
                self.record("convert_to_draft" if draft else "ready_for_review", by)
                self.emit("converted_to_draft" if draft else "ready_for_review", by)

    def retarget(self, base: str, by: str) -> None:
        with self.world.acting(by):
            if base not in self.repo.branches:
                raise invalid("PullRequest", "invalid", field="base")
            if base != self.base:
                changes = {"base": {"ref": {"from": self.base}, "sha": {"from": self.base_sha}}}
                self.base = base
                self.refresh()
                self.emit("edited", by, changes=changes)

    def reopen(self, by: str) -> None:
        with self.world.acting(by):
            intact = self.head in self.head_repo.branches and self.base in self.repo.branches
            if self.merged or not intact:
                message = "state cannot be changed. It was merged or its branch has been deleted."
                raise invalid("PullRequest", field="state", message=message)
            self.refresh()
            super().reopen(by)

    def merge(self, by: str, method: str = "merge") -> str:
        with self.world.acting(by) as now:
            sha = self._merge_commit(by, method)
            self.merged_by, self.merged_at, self.merge_commit_sha = by, now, sha
            self.record("merged", by, commit_id=sha)
            self.close(by)
            self.repo.move(f"refs/heads/{self.base}", sha, by)
            if self.base == self.repo.default_branch:
                self._close_fixed_issues(by)
            return sha

    def check_new(self) -> None:
        """Raise GitHub's error if this pull request cannot be opened."""
        head, base = self.head_repo.branches.get(self.head), self.repo.branches.get(self.base)
        if base is None or head is None:
            raise invalid("PullRequest", "invalid", field="base" if base is None else "head")
        if self.draft and not self.repo.allow_drafts:
            raise _no_drafts()
        rivals = ((p.head_label, p.base) for p in pulls_of(self.repo) if p.state == "open")
        if (self.head_label, self.base) in rivals:
            message = f"A pull request already exists for {self.head_label}."
            raise invalid("PullRequest", message=message)
        self._fetch_head(head)
        common = self.repo.git.merge_base(base, head)
        if common is None:
            message = f"The {self.head} branch has no history in common with {self.base}"
            raise invalid("PullRequest", message=message)
        if common == head:
            raise invalid("PullRequest", message=f"No commits between {self.base} and {self.head}")

    def refresh(self) -> None:
        """Recompute the commits, diff and thread positions from the head and base branches."""
        git = self.repo.git
        self.head_sha = self.head_repo.branches[self.head]
        self.base_sha = self.repo.branches[self.base]
        self._fetch_head(self.head_sha)
        git.set_ref(f"refs/pull/{self.number}/head", self.head_sha)
        self.merge_base = git.merge_base(self.base_sha, self.head_sha) or self.base_sha
        self.commits = git.log(f"{self.base_sha}..{self.head_sha}")
        self.files = diff.changes(git, self.merge_base, self.head_sha)
        self.mergeable = None
        for thread in self.threads:
            thread.anchor.follow(self)

    def notice_push(self, to: IssueTracker, push: Push) -> None:
        is_head = (to, push.branch) == (self.head_repo, self.head)
        is_base = (to, push.branch) == (self.repo, self.base)
        if self.state != "open" or not (is_head or is_base):
            return
        self.mergeable = None
        if push.head is None:
            self.close(push.by)
        elif is_head and push.after != self.head_sha:
            self.refresh()
            self.emit("synchronize", push.by, before=push.before, after=push.after)

    def compute_mergeable(self) -> None:
        if self.state == "open" and self.mergeable is None:
            with suppress(GitError):  # with a git too old to tell, it stays unknown
                self.mergeable = (
                    self.repo.git.merged_tree(self._base_tip(), self.head_sha) is not None
                )

    def emit(self, action: str, by: str, **parts: object) -> None:
        self.updated_at = self.world.now
        self.repo.emit("pull_request", action, by, number=self.number, pull_request=self, **parts)

    def _base_tip(self) -> str:
        return self.repo.branches[self.base]

    def _fetch_head(self, sha: str) -> None:
        if self.head_repo is not self.repo:
            self.repo.git.run("fetch", str(self.head_repo.git_dir), sha)

    def _merge_commit(self, by: str, method: str) -> str:
        if method not in ("merge", "squash"):
            raise Refusal(405, f"{method.title()} merges are not allowed on this repository.")
        if self.draft:
            raise Refusal(405, "Pull Request is still a draft")
        base = self._base_tip()
        tree = self.repo.git.merged_tree(base, self.head_sha) if self.state == "open" else None
        if tree is None:
            raise Refusal(405, "Pull Request is not mergeable")
        if method == "squash":
            lines = [f"{self.title} (#{self.number})", *(f"* {c.message}" for c in self.commits)]
            return self.repo.signed_commit(tree, [base], "\n\n".join(lines), self.author)
        message = f"Merge pull request #{self.number} from {self.head_label}\n\n{self.title}"
        return self.repo.signed_commit(tree, [base, self.head_sha], message, by)

    def _close_fixed_issues(self, by: str) -> None:
        text = "\n".join([self.body or "", *(commit.message for commit in self.commits)])
        for number in CLOSES.findall(text):
            if issue := self.repo.numbered.get(int(number)):
                issue.close(by)


def pulls_of(repo: IssueTracker) -> list[Pull]:
    return [issue for issue in list(repo.numbered.values()) if isinstance(issue, Pull)]


def _no_drafts() -> Refusal:
    message = "Draft pull requests are not supported in this repository."
    return invalid("PullRequest", message=message)


@dataclass(frozen=True)
class Inline:
    """An inline comment for a review. A suggestion is just a body with a `suggestion` block."""

    path: str
    line: int | None  # None for a comment on the whole file
    body: str
    start_line: int | None = None
    side: str = "RIGHT"
    start_side: str | None = None  # the same as `side` unless given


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
        head = pull.head_sha
        if inline.line is None:  # GitHub puts it on line 1, with no hunk
            return cls(inline, head, diff.Place(1, ""), pull.merge_base, head, 1, 1)
        place = diff.locate(patch, inline.side, inline.line)
        if place is None:
            raise _unresolved("line")
        if inline.start_line is not None:
            first = diff.locate(place.hunk, inline.start_side or inline.side, inline.start_line)
            if first is None or first.hunk == place.hunk:
                raise _unresolved("start_line")
        return cls(inline, head, place, pull.merge_base, head, inline.line, place.position)

    @property
    def start_line(self) -> int | None:
        if self.line is None or self.original.line is None or self.original.start_line is None:
            return None
        return self.original.start_line + self.line - self.original.line

    def follow(self, pull: Pull) -> None:
        at = self.original
        if at.line is None:
            return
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
