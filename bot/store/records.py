"""The records that the service stores beside the journals."""

import secrets
from datetime import UTC, datetime
from typing import Literal

from pydantic import Field

from bot.domain import Frozen, Note, Outcome, OutcomeKind, Post, Reason


class Record(Frozen):
    id: str
    repository_id: int
    position: int = Field(0, exclude=True)
    """The row's sequence number in its table, set when the record is read."""


class Run(Record):
    """A run's identity and scheduling state. Its task and its events are in its journal."""

    delivery: str
    installation: int
    repository: str
    issue: int
    label: str
    title: str = ""
    key: str = Field(default_factory=lambda: secrets.token_hex(16))
    """The secret at the end of the run page's URL. The id would not do, as it can be computed."""
    created_at: datetime = Field(default_factory=lambda: datetime.now(UTC))
    into: str | None = None
    """The base branch, if that is not the default branch."""
    pull: int | None = None
    """The pull request that the run revises, or has opened."""
    purpose: Literal["issue", "review", "checks", "update", "proof"] = "issue"
    answers: tuple[str, ...] = ()
    """The keys of the label event, comments, reviews or CI results that the run responds to."""

    base: str | None = None
    head: str | None = None
    branch: str | None = None

    stint: int = 0
    """The attempt number: how many times the run has been resumed after ending."""
    noticed: int = -1
    """The last attempt (`stint`) that has started or been announced as queued."""
    stop: str | None = None
    """Why the run was asked to stop. It polls this field while it is running."""
    worker: str | None = None
    """The id of the worker that is executing the run. One that crashes leaves its id here."""
    crashes: int = 0
    """How many workers in a row have crashed during the run, with no progress in between."""
    progress_at_crash: int = 0
    finished: bool = False
    finished_at: datetime | None = None
    cost_usd: float = 0.0
    outcome: OutcomeKind | None = None
    reason: Reason | None = None
    asked_at: datetime | None = None
    """When, by GitHub's clock, the run's question or request for approval was posted."""

    @property
    def state(self) -> str:
        return (self.outcome or "failed") if self.finished else "unfinished"

    @property
    def awaits_approval(self) -> bool:
        waits = self.finished and self.outcome == "waiting"
        return waits and self.reason is not None and self.reason.asks_approval

    def could_be_answered_at(self, when: datetime | None) -> bool:
        """Check whether the run had asked by `when`. Earlier comments cannot answer or approve."""
        return bool(self.outcome == "waiting" and when and self.asked_at and when >= self.asked_at)

    @property
    def number(self) -> int:
        """The number of the issue or pull request on which the run comments."""
        return self.issue if self.purpose == "issue" or not self.pull else self.pull


class Pull(Record):
    """One of our pull requests."""

    number: int
    issue: int
    run: str
    branch: str
    head: str
    """The commit that `outcome` applies to."""
    outcome: Outcome
    state: Literal["open", "closed", "merged"] = "open"
    own_commits: tuple[str, ...] = ()
    ci_held: bool = False
    descriptions: tuple[str, ...] = ()
    """The last two descriptions that we wrote, used to detect what a person has added."""


class InboxItem(Record):
    """A writer's comment, command or review, a push or a CI result, queued for its issue."""

    kind: Literal[
        "comment",
        "instruction",
        "retry",
        "approve",
        "update",
        "release",
        "review",
        "checks",
        "push",
    ]
    delivery: str
    issue: int
    pull: int | None = None
    posts: tuple[Post, ...] = ()
    """Any comments that the writer linked to, then the writer's own."""
    at: datetime | None = None
    meant_for_run: bool = False
    """Whether a run was queued or running when the item arrived."""
    not_before: datetime | None = None
    """The time until which the item is left in the inbox."""
    taken: bool = False

    @property
    def is_due(self) -> bool:
        return not self.not_before or self.not_before <= datetime.now(UTC)

    @property
    def is_command(self) -> bool:
        """Whether the item is a writer's `/agent` command, which must get a reply."""
        return self.kind != "comment" and bool(self.posts)


class OutboxMessage(Record):
    """A comment in the outbox. It is deleted once it has been posted on GitHub."""

    installation: int
    repository: str
    number: int
    key: str
    """The key in the comment's hidden marker, which keeps it from being posted twice."""
    text: str
    replaces: bool = False
    """Whether to edit an existing comment that has this key."""
    fallback_key: str | None = None
    """The key for a new comment, if GitHub refuses the edit."""
    asked_by: str | None = None
    """The id of the run whose question this is."""
    created_at: datetime = Field(default_factory=lambda: datetime.now(UTC))
    not_before: datetime | None = None


class KeptNote(Record):
    note: Note
    forgotten: bool = False
