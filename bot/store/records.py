"""What the service keeps beside the journals."""

import secrets
from datetime import UTC, datetime
from typing import Literal

from pydantic import Field

from bot.domain import Frozen, Note, Outcome, OutcomeKind, Post, Reason


class Record(Frozen):
    id: str
    repository_id: int
    position: int = Field(0, exclude=True)
    """Its place in its table, once it has been read from there."""


class Run(Record):
    """Its task, and all that it does, are in its journal."""

    delivery: str
    installation: int
    repository: str
    issue: int
    label: str
    title: str = ""
    key: str = Field(default_factory=lambda: secrets.token_hex(16))
    """Ends the address of its page. Its id would not do, as that can be worked out."""
    created_at: datetime = Field(default_factory=lambda: datetime.now(UTC))
    into: str | None = None
    """The branch that it is for, if that is not the default one."""
    pull: int | None = None
    """The pull request that it revises, or has opened."""
    purpose: Literal["issue", "review", "checks", "update", "proof"] = "issue"
    answers: tuple[str, ...] = ()
    """The comments, reviews or CI results that it is the answer to."""

    base: str | None = None
    head: str | None = None
    branch: str | None = None

    stint: int = 0
    """How many times it has been taken up again after ending."""
    noticed: int = -1
    """The last stint that has begun, or been said to be queued."""
    stop: str | None = None
    """Why it is to stop. A run at work watches this."""
    worker: str | None = None
    """The worker that is running it. One that dies leaves its id here."""
    crashes: int = 0
    """How many workers in a row have died with it, without its getting any further."""
    progress_at_crash: int = 0
    finished: bool = False
    finished_at: datetime | None = None
    cost_usd: float = 0.0
    outcome: OutcomeKind | None = None
    reason: Reason | None = None
    asked_at: datetime | None = None
    """When, by GitHub's clock, it said what it is waiting for."""

    @property
    def state(self) -> str:
        return (self.outcome or "failed") if self.finished else "unfinished"

    @property
    def awaits_approval(self) -> bool:
        waits = self.finished and self.outcome == "waiting"
        return waits and self.reason is not None and self.reason.asks_approval

    def could_be_answered_at(self, when: datetime | None) -> bool:
        """Words from before it asked are no answer, and approve nothing."""
        return bool(self.outcome == "waiting" and when and self.asked_at and when >= self.asked_at)

    @property
    def number(self) -> int:
        """Where it is spoken of."""
        return self.issue if self.purpose == "issue" or not self.pull else self.pull


class Pull(Record):
    """One of our pull requests."""

    number: int
    issue: int
    run: str
    branch: str
    head: str
    """The commit that `outcome` is true of."""
    outcome: Outcome
    state: Literal["open", "closed", "merged"] = "open"
    own_commits: tuple[str, ...] = ()
    ci_held: bool = False
    descriptions: tuple[str, ...] = ()
    """The last two that we wrote, by which to tell what a person has added."""


class InboxItem(Record):
    """Something that a writer or CI did, which has yet to be acted on."""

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
    """What was said: any comments that the writer linked to, then the writer's own."""
    at: datetime | None = None
    meant_for_run: bool = False
    """A run was at work when it came."""
    not_before: datetime | None = None
    """It is left in the inbox until then."""
    taken: bool = False

    @property
    def is_due(self) -> bool:
        return not self.not_before or self.not_before <= datetime.now(UTC)

    @property
    def is_command(self) -> bool:
        """Whether a writer asked for it with `/agent`, and so is owed an answer."""
        return self.kind != "comment" and bool(self.posts)


class Message(Record):
    """A comment that is owed to GitHub. It is deleted once it is there."""

    installation: int
    repository: str
    number: int
    key: str
    """Goes in its hidden marker, so that it is never posted twice."""
    text: str
    replaces: bool = False
    """Whether a comment that has this key already is to be edited."""
    fallback_key: str | None = None
    """For a new comment, if GitHub refuses that edit."""
    asked_by: str | None = None
    """The run whose question this is."""
    created_at: datetime = Field(default_factory=lambda: datetime.now(UTC))
    not_before: datetime | None = None


class KeptNote(Record):
    note: Note
    forgotten: bool = False
