"""What a run is asked to do: an issue, and any revision of its pull request."""

from collections.abc import Collection
from typing import Literal, Self

from bot.domain.base import Frozen
from bot.domain.proof import Claim, CounterExample, Reproduction

Role = Literal["writer", "outsider", "bot"]
FirstGoal = Literal["fix", "reproduce", "test", "finish", "backport"]
"""To fix an issue or only reproduce it or, for someone else's pull request, to write its missing
test, do what a writer asks on top of it, or take it to another branch."""
Goal = FirstGoal | Literal["revise", "repair", "merge", "prove"]
"""On an open pull request: to answer reviewers, repair CI, merge the base branch in, or only make
the proof."""


class Image(Frozen):
    media_type: str
    data: bytes


class Attachment(Frozen):
    """A file that the host fetched, and that the model finds in its sandbox."""

    kind: Literal["upload", "ci_log", "page"]
    name: str
    url: str
    data: bytes
    excerpt: str = ""
    """The part that the prompt quotes. Only a CI log has one."""
    is_linked: bool = False
    """Whether a post's link led to this CI log, which may then be the output of anyone's code."""


class Post(Frozen):
    """An issue body or comment, without any text that GitHub hides from readers."""

    author: str
    role: Role
    text: str
    url: str = ""
    images: tuple[Image, ...] = ()
    attachments: tuple[Attachment, ...] = ()
    linked: tuple["LinkedIssue", ...] = ()
    left_out: tuple[str, ...] = ()
    """What it attaches or links that could not be fetched and why, one phrase each."""

    @property
    def with_linked(self) -> tuple["Post", ...]:
        """This post, followed by the posts of the issues that it links."""
        return (self, *(post for issue in self.linked for post in issue.posts))


class LinkedIssue(Frozen):
    """An issue or pull request that a post leads to. Its posts keep their own authors' roles."""

    reference: str
    """`#1`, or `owner/name#1` in another repository."""
    title: str
    posts: tuple[Post, ...]
    is_parent: bool = False


class Suggestion(Frozen):
    """A suggested change: `text` replaces lines `start` to `end` of the file as of `commit`."""

    commit: str
    start: int
    end: int
    text: str
    alone: bool
    """Whether the comment holds nothing but the suggestion."""


class MarkedLines(Frozen):
    """The rows of a diff that a reviewer marked.

    A number counts lines of the reviewer's commit or, if it `is_old`, of the file before the pull
    request. A selection can start in deleted lines and end in added ones.
    """

    start: int
    end: int
    start_is_old: bool = False
    end_is_old: bool = False
    rows: str = ""


class Thread(Frozen):
    """A discussion on a pull request. One in the main conversation has no `path`."""

    id: str
    posts: tuple[Post, ...]
    path: str = ""
    line: int | None = None
    hunk: str = ""
    outdated: bool = False
    suggestion: Suggestion | None = None
    commit: str = ""
    """The commit that the reviewer was looking at."""
    marked: MarkedLines | None = None
    """The lines that it is about. A comment on a whole file has none, and no `line`."""


class FailedCheck(Frozen):
    name: str
    log: str
    fails_on_base: bool = False


class Revision(Frozen):
    """The changes requested on an open pull request. With none, it is only proved again."""

    threads: tuple[Thread, ...] = ()
    """The requests, each of which awaits our answer."""
    conversation: tuple[Post, ...] = ()
    """The pull request's other comments and reviews, oldest first."""
    other_threads: tuple[Thread, ...] = ()
    """The open threads in which no writer has asked us for anything, such as a review bot's."""
    checks: tuple[FailedCheck, ...] = ()
    merge: str | None = None
    """The name of the base branch, if it is to be merged in."""
    title: str = ""
    """The pull request's title, if we wrote it and so may change it."""
    is_draft: bool = False
    earlier: tuple[str, ...] = ()
    """How each earlier round ended, and what the model said of it."""
    examples: tuple[CounterExample, ...] = ()
    """The counter-examples that were confirmed in those rounds."""

    @property
    def background(self) -> tuple[Post, ...]:
        """The posts that the model reads, but is not asked to answer."""
        return (*self.conversation, *(p for thread in self.other_threads for p in thread.posts))

    def background_without(self, urls: Collection[str]) -> Self:
        """Return the revision without these posts in its background, or threads left empty."""

        def kept(posts: tuple[Post, ...]) -> tuple[Post, ...]:
            return tuple(post for post in posts if post.url not in urls)

        threads = (t.model_copy(update={"posts": kept(t.posts)}) for t in self.other_threads)
        others = tuple(thread for thread in threads if thread.posts)
        return self.model_copy(
            update={"conversation": kept(self.conversation), "other_threads": others}
        )


class Note(Frozen):
    """A lasting convention, in the words of the writer who stated it."""

    text: str
    author: str
    url: str


class Acceptance(Frozen):
    """A writer's consent that one change, from commit `base` to `tree`, breaks these tests."""

    by: str
    tests: tuple[str, ...]
    base: str
    tree: str


class OtherPull(Frozen):
    """Someone else's pull request, as it stood when a job on it was asked for."""

    number: int
    url: str
    author: str
    head: str
    """The commit that the request is bound to."""
    into: str
    """The name of its base branch."""
    is_fork: bool
    merge_commit: str | None = None


class EarlierTest(Frozen):
    """The result of an earlier run that only reproduced the issue, which a fix goes on from."""

    reproduction: Reproduction
    cause: str
    is_from_stranger: bool
    """Whether that run read text that no writer wrote."""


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
    claim: Claim | None = None
    """The claim that a person has named."""
    standing_claim: Claim | None = None
    """The claim that the pull request makes, if there is one. It may be only the model's."""
    acceptance: Acceptance | None = None
    first_goal: FirstGoal = "fix"
    other_pull: OtherPull | None = None
    """The pull request that takes the place of an issue, if the job is on someone else's."""
    is_unasked: bool = False
    """Whether the config started the run, and no writer."""
    earlier_test: EarlierTest | None = None

    @property
    def goal(self) -> Goal:
        """What is asked of this round."""
        if not self.revision:
            return self.first_goal
        if self.revision.merge:
            return "merge"
        if self.revision.threads:
            return "revise"
        return "repair" if self.revision.checks else "prove"

    @property
    def has_pull_request(self) -> bool:
        """Whether the work is on a pull request that is already open."""
        return self.revision is not None

    @property
    def branch_to_merge(self) -> str | None:
        return self.revision.merge if self.revision else None

    @property
    def threads(self) -> tuple[Thread, ...]:
        return self.revision.threads if self.revision else ()

    @property
    def background(self) -> tuple[Post, ...]:
        return self.revision.background if self.revision else ()

    @property
    def posts(self) -> tuple[Post, ...]:
        requests = (post for thread in self.threads for post in thread.posts)
        return (self.body, *self.comments, *self.background, *requests)
