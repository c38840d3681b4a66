"""GitHub's objects, with only the fields that we use, so that a change to any other is harmless."""

import re
from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator

from bot.domain import Frozen
from bot.patterns import same_label

_LONE_SURROGATE = re.compile(r"[\ud800-\udfff]")


def storable(fields: dict[str, Any]) -> dict[str, Any]:
    """Replace lone surrogates, which JSON allows and UTF-8 does not. A JSON `object_hook`."""
    return {
        name: _LONE_SURROGATE.sub("\ufffd", value) if isinstance(value, str) else value
        for name, value in fields.items()
    }


class User(Frozen):
    login: str
    id: int = 0
    type: str = "User"

    @property
    def is_bot(self) -> bool:
        return self.type == "Bot"


GHOST = User(login="ghost")

# GitHub sends null for a deleted account and for an empty body.
Author = Annotated[User, BeforeValidator(lambda user: user or GHOST)]
Body = Annotated[str, BeforeValidator(lambda body: body or "")]


class Label(Frozen):
    name: str


class Repository(Frozen):
    id: int
    full_name: str
    default_branch: str = ""
    clone_url: str = ""
    private: bool = False
    archived: bool = False
    has_issues: bool = True
    open_issues_count: int | None = None
    size: int = 0
    """The size in KiB, including history."""


class Installation(Frozen):
    id: int
    account: dict[str, Any] | None = None
    created_at: datetime
    suspended_at: datetime | None = None
    app_slug: str = ""

    @property
    def login(self) -> str:
        """The account's login. Empty for an enterprise, which owns no repositories."""
        return str((self.account or {}).get("login", ""))


class Issue(Frozen):
    number: int
    title: str
    body: Body = ""
    user: Author = GHOST
    state: Literal["open", "closed"] = "open"
    labels: tuple[Label, ...] = ()
    locked: bool = False
    comments: int = 0
    created_at: datetime | None = None
    updated_at: datetime | None = None
    pull_request: dict[str, Any] | None = None
    """The pull request's details, present only if the issue is a pull request."""
    html_url: str = ""
    node_id: str = ""
    repository_url: str = ""
    parent_issue_url: str | None = None

    @property
    def repository(self) -> str:
        """The `owner/name` of the repository that has the issue now, in lower case."""
        return "/".join(self.repository_url.lower().split("/")[-2:])

    def has_label(self, name: str) -> bool:
        return any(same_label(label.name, name) for label in self.labels)


class Comment(Frozen):
    id: int
    body: Body = ""
    user: Author = GHOST
    created_at: datetime
    updated_at: datetime
    html_url: str = ""
    node_id: str = ""
    minimized: Annotated[bool, BeforeValidator(lambda why: why not in (None, False))] = False
    """Whether the comment is hidden. Not every response has this: see `hidden_urls`."""


class IssueEvent(Frozen):
    id: int
    event: str
    actor: Author = GHOST
    label: Label | None = None
    commit_id: str | None = None
    created_at: datetime

    def applies(self, label: str) -> bool:
        return self.event == "labeled" and self._is_about(label)

    def removes(self, label: str) -> bool:
        return self.event == "unlabeled" and self._is_about(label)

    def _is_about(self, label: str) -> bool:
        return self.label is not None and same_label(self.label.name, label)


class Review(Frozen):
    id: int
    body: Body = ""
    user: Author = GHOST
    state: Annotated[str, BeforeValidator(str.upper)]  # webhooks give it in lower case
    submitted_at: datetime | None = None
    html_url: str = ""
    node_id: str = ""
    commit_id: Body = ""


class ReviewComment(Comment):
    pull_request_review_id: int | None = None
    in_reply_to_id: int | None = None
    path: str
    diff_hunk: str = ""
    side: str | None = None
    start_side: str | None = None
    line: int | None = None
    """The line in the current diff, or None once the code there has changed."""
    original_commit_id: str
    original_start_line: int | None = None
    original_line: int | None = None
    subject_type: str = "line"

    @property
    def thread(self) -> int:
        return self.in_reply_to_id or self.id


class _RefRepository(Frozen):
    id: int
    pushed_at: datetime | None = None


class Ref(Frozen):
    ref: str
    sha: str
    repo: _RefRepository | None = None
    """The repository that has the branch, or None if that was a fork and has been deleted."""


class PullRequest(Frozen):
    number: int
    node_id: str
    html_url: str
    state: Literal["open", "closed"]
    title: str = ""
    body: Body = ""
    draft: bool = False
    merged: bool = False
    updated_at: datetime | None = None
    head: Ref
    base: Ref
    user: Author = GHOST
    locked: bool = False

    def pushed_since(self, when: datetime | None) -> bool:
        """Check whether the head may have moved after `when`.

        GitHub gives no time for that, and a commit's own dates are its author's to choose. But a
        push changes both the pull request and its repository, so it cannot be later than either.
        """
        pushed_at = self.head.repo and self.head.repo.pushed_at
        return bool(
            when and pushed_at and self.updated_at and min(pushed_at, self.updated_at) > when
        )


class Registration(Frozen):
    """How the App is set up on GitHub, which may have drifted from app.yml."""

    id: int
    slug: str
    owner: dict[str, Any]
    client_id: str | None = None
    html_url: str = ""
    permissions: dict[str, str] = {}  # noqa: RUF012
    events: tuple[str, ...] = ()


class Grant(Installation):
    """An installation, with the permissions and events that its account has accepted."""

    html_url: str = ""
    permissions: dict[str, str] = {}  # noqa: RUF012
    events: tuple[str, ...] = ()


class Hook(Frozen):
    url: str | None = None
    content_type: str | None = None
    secret: str | None = None
    """The webhook secret masked with asterisks, if one is set."""
    insecure_ssl: str | float | None = None
