"""What a run is asked to do: an issue, and any revision of its pull request."""

from typing import Literal

from bot.domain.base import Frozen

Role = Literal["writer", "outsider", "bot"]
Goal = Literal["fix", "revise", "repair", "merge", "prove"]
"""To fix the issue or, on its pull request, to answer reviewers, repair CI, merge the base branch
in, or only make the proof again."""


class Image(Frozen):
    media_type: str
    data: bytes


class Post(Frozen):
    """An issue body or comment, without any text that GitHub hides from readers."""

    author: str
    role: Role
    text: str
    url: str = ""
    images: tuple[Image, ...] = ()


class Suggestion(Frozen):
    """A suggested change: `text` replaces lines `start` to `end` of the file as of `commit`."""

    commit: str
    start: int
    end: int
    text: str
    alone: bool
    """Whether the comment holds nothing but the suggestion."""


class Thread(Frozen):
    """A discussion that awaits our answer. One in the main conversation has no `path`."""

    id: str
    posts: tuple[Post, ...]
    path: str = ""
    line: int | None = None
    hunk: str = ""
    outdated: bool = False
    suggestion: Suggestion | None = None


class FailedCheck(Frozen):
    name: str
    log: str


class Revision(Frozen):
    """The changes requested on an open pull request. With none, it is only proved again."""

    threads: tuple[Thread, ...] = ()
    checks: tuple[FailedCheck, ...] = ()
    merge: str | None = None
    """The name of the base branch, if it is to be merged in."""
    earlier: tuple[str, ...] = ()
    """The model's summary of each earlier round."""


class Note(Frozen):
    """A lasting convention, in the words of the writer who stated it."""

    text: str
    author: str
    url: str


class Task(Frozen):
    """An issue as it stood when it was labelled, plus any revision requested in a later round."""

    title: str
    body: Post
    comments: tuple[Post, ...] = ()
    number: int | None = None
    """The issue that a pull request would close. A task from a file has none."""
    left_out: tuple[str, ...] = ()
    """What the model was not shown and why, one phrase each."""
    too_large: str = ""
    """The size limit that the issue exceeds, if any. Its text has then not been read."""
    revision: Revision | None = None
    notes: tuple[Note, ...] = ()

    @property
    def goal(self) -> Goal:
        """What is asked. It is not stored, but follows from `revision`."""
        if not self.revision:
            return "fix"
        if self.revision.merge:
            return "merge"
        if self.revision.checks:
            return "repair"
        return "revise" if self.revision.threads else "prove"

    @property
    def has_pull_request(self) -> bool:
        """Whether the work is on a pull request that is already open."""
        return self.goal != "fix"

    @property
    def branch_to_merge(self) -> str | None:
        return self.revision.merge if self.revision else None

    @property
    def threads(self) -> tuple[Thread, ...]:
        return self.revision.threads if self.revision else ()

    @property
    def posts(self) -> tuple[Post, ...]:
        return (self.body, *self.comments, *(p for thread in self.threads for p in thread.posts))
