"""The rows of a run's journal. Rows are stored as JSON, so a field once added stays readable."""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Annotated, Any, Literal

from pydantic import Field

from bot.domain import (
    Check,
    Ending,
    Finding,
    Frozen,
    Outcome,
    Plan,
    Post,
    Proof,
    Reason,
    Reproducer,
    Task,
)

Stage = Literal["prepare", "plan", "reproduce", "fix", "prove", "review"]
Topic = Literal["task", "set-up", "review"]
"""What a conversation is about. A review takes place in the middle of the one about the task."""
Block = dict[str, Any]
"""A content block or tool definition in the Messages API's own form, kept verbatim."""


class _Event(Frozen):
    at: datetime = Field(default_factory=lambda: datetime.now(UTC))


class Began(_Event):
    """A worker took the run up. The time since the event before is not the run's."""

    kind: Literal["began"] = "began"


class Assigned(_Event):
    """The first event of a run that the service has taken on."""

    kind: Literal["assigned"] = "assigned"
    task: Task


class MaintainerMessage(_Event):
    """A writer spoke to a run, or let it go on. The model is told at its next turn."""

    kind: Literal["heard"] = "heard"
    key: str
    posts: tuple[Post, ...] = ()
    approval: Reason | None = None
    """What the run was waiting for, if the writer approved it."""


class StageBegan(_Event):
    kind: Literal["stage"] = "stage"
    stage: Stage


class ConversationBegan(_Event):
    kind: Literal["conversation"] = "conversation"
    about: Topic = "task"
    subject: str = ""
    """For a review, which change."""
    model: str
    system: str
    tools: tuple[Block, ...]


class UserTurn(_Event):
    """What the harness said to the model."""

    kind: Literal["said"] = "said"
    about: Topic = "task"
    content: tuple[Block, ...]
    ending: Ending | None = None
    """Set when one of the calls that this answers ended the model's work."""
    relays: tuple[str, ...] = ()
    """Keys for what this passes on, such as a Heard event, so that nothing is said twice."""


class Usage(Frozen):
    input: int = 0
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0


class AssistantTurn(_Event):
    kind: Literal["replied"] = "replied"
    about: Topic = "task"
    content: tuple[Block, ...]
    """Empty for a failed request, a cache refresh, or a reply that could not be used."""
    stop_reason: str | None
    usage: Usage
    cost_usd: float
    model: str = ""
    """The model that was asked. Empty in older journals."""


class HandedOver(_Event):
    """The conversation about the task is full. The next one begins with the model's note."""

    kind: Literal["handover"] = "handover"
    note: str
    is_written: bool = True
    """False if the model called tools instead, whose results then stand in for a note."""


class CommandRan(_Event):
    kind: Literal["command"] = "command"
    by: Literal["model", "harness"]
    purpose: str = ""
    """Why the harness ran it: "set-up", "tests on base"."""
    command: str
    exit_code: int
    timed_out: bool = False
    seconds: float
    output: str
    """With its colour codes, and no other control characters."""
    blocked: tuple[str, ...] = ()
    """Where it tried to connect and was refused, if the sandbox can tell."""

    @property
    def failed(self) -> bool:
        return self.timed_out or self.exit_code != 0


class FileEdited(_Event):
    kind: Literal["edit"] = "edit"
    path: str
    diff: str


class RecipeFound(_Event):
    """The run uses a recipe that a model worked out, as YAML for reprobot.yml."""

    kind: Literal["recipe"] = "recipe"
    config: str


class Planned(_Event):
    kind: Literal["plan"] = "plan"
    plan: Plan


class Reproduced(_Event):
    """The harness saw tests fail without the fix."""

    kind: Literal["reproduced"] = "reproduced"
    files: tuple[str, ...]
    tests: tuple[str, ...]
    test_tree: str
    reproducers: tuple[Reproducer, ...]
    flaky: tuple[str, ...] = ()
    """Tests that were seen to fail only now and then."""


class Proved(_Event):
    """A proof was made, whatever its verdict."""

    kind: Literal["proof"] = "proof"
    base: str
    tree: str
    proof: Proof
    files: tuple[str, ...] = ()
    """The new files that the model named when it submitted."""


class Reviewed(_Event):
    kind: Literal["reviewed"] = "reviewed"
    subject: str
    check: Check


class SentBack(_Event):
    """A change that could have been accepted went back to the model, to be improved."""

    kind: Literal["sent_back"] = "sent_back"
    by: Literal["checks", "review"]
    findings: tuple[Finding, ...]
    ending: Ending
    """What to offer if the model never submits again."""


class WorkSaved(_Event):
    """The working tree's changes from the base, as a binary git patch."""

    kind: Literal["work"] = "work"
    patch: bytes
    unnamed: tuple[str, ...] = ()
    """New files in the patch that the model has not yet named as part of its change."""


class Pushed(_Event):
    """This run's work, as far as `patch`, is on the branch."""

    kind: Literal["pushed"] = "pushed"
    patch: bytes
    commits: tuple[str, ...]


class Ended(_Event):
    kind: Literal["ended"] = "ended"
    outcome: Outcome


class Published(_Event):
    """The outcome as it stands on the branch: with commits, and perhaps proved again."""

    kind: Literal["published"] = "published"
    outcome: Outcome


Event = Annotated[
    Began
    | Assigned
    | MaintainerMessage
    | Pushed
    | StageBegan
    | ConversationBegan
    | UserTurn
    | AssistantTurn
    | HandedOver
    | CommandRan
    | FileEdited
    | RecipeFound
    | Planned
    | Reproduced
    | Proved
    | Reviewed
    | SentBack
    | WorkSaved
    | Ended
    | Published,
    Field(discriminator="kind"),
]


def last_outcome(events: Sequence[Event]) -> Outcome | None:
    return next((e.outcome for e in reversed(events) if isinstance(e, Ended | Published)), None)


def seconds_between(event: Event, following: Event) -> float:
    """The time that the run was at work, rather than queued, dead or waiting for a person."""
    waited = isinstance(event, Ended | Published) and isinstance(
        following, MaintainerMessage | Ended
    )
    if waited or isinstance(event, Assigned) or isinstance(following, Began):
        return 0.0
    return (following.at - event.at).total_seconds()
