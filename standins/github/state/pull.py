"""Pull requests. As on GitHub, each is also an issue."""

from __future__ import annotations

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from typing import TYPE_CHECKING

from standins.github.refusal import Refusal, invalid
from standins.github.state import diff
from standins.github.state.git import Commit, GitError
from standins.github.state.issue import Issue
from standins.github.state.push import Push
from standins.github.state.review import Inline, Review, ReviewComment

if TYPE_CHECKING:
    from standins.github.state.repo import Repo

CLOSES = re.compile(r"\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?):?\s+#(\d+)\b", re.IGNORECASE)


@dataclass(eq=False, kw_only=True)
class Pull(Issue):
    head: str
    base: str
    head_repo: Repo = field(repr=False)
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
        rivals = ((p.head_label, p.base) for p in self.repo.pulls if p.state == "open")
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

    def notice_push(self, to: Repo, push: Push) -> None:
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
            return self.repo.signed_commit(tree, [base], "\n\n".join(lines), by)
        message = f"Merge pull request #{self.number} from {self.head_label}\n\n{self.title}"
        return self.repo.signed_commit(tree, [base, self.head_sha], message, by)

    def _close_fixed_issues(self, by: str) -> None:
        text = "\n".join([self.body or "", *(commit.message for commit in self.commits)])
        for number in CLOSES.findall(text):
            if issue := self.repo.numbered.get(int(number)):
                issue.close(by)


def _no_drafts() -> Refusal:
    message = "Draft pull requests are not supported in this repository."
    return invalid("PullRequest", message=message)
