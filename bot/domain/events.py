"""The rows of a run's journal. Rows are stored as JSON, so a field once added stays readable."""

import re
from datetime import UTC, datetime
from typing import Annotated, Any, Literal, get_args

from pydantic import Field, model_validator

from bot.domain import (
    Attachment,
    Check,
    Claim,
    CounterExample,
    Ending,
    Finding,
    Frozen,
    Image,
    Outcome,
    Plan,
    Post,
    Proof,
    Reason,
    Reproducer,
    Task,
    Terms,
    Weakness,
)

Stage = Literal["prepare", "plan", "reproduce", "fix", "prove", "review"]
Topic = Literal["task", "set-up", "review"]
"""What a conversation is about. A review takes place in the middle of the one about the task."""
CommandRole = Literal["set-up", "build", "test", "check", "agent"]
"""What a command is for. A "build" is of a changed tree; that of the base is "set-up"."""
Block = dict[str, Any]
"""A content block or tool definition in the Messages API's own form, kept verbatim."""

CACHE_REFRESH = "cache_refresh"
"""The stop reason in the journal for a request that only renewed the prompt cache."""


class _Event(Frozen):
    at: datetime = Field(default_factory=lambda: datetime.now(UTC))


class Began(_Event):
    """A worker started or resumed the run. The gap since the previous event is not run time."""

    kind: Literal["began"] = "began"


class Assigned(_Event):
    """The service accepted the task. This is the first event of such a run."""

    kind: Literal["assigned"] = "assigned"
    task: Task


class MaintainerMessage(_Event):
    """A maintainer's message or approval, which is forwarded to the model at its next turn."""

    kind: Literal["heard"] = "heard"
    key: str
    posts: tuple[Post, ...] = ()
    approval: Reason | None = None
    """The pending request that the maintainer approved, if any."""
    claim: Claim | None = None
    """The claim that the maintainer named, if any."""


class StageBegan(_Event):
    kind: Literal["stage"] = "stage"
    stage: Stage


class ConversationBegan(_Event):
    kind: Literal["conversation"] = "conversation"
    about: Topic = "task"
    subject: str = ""
    """The change under review, as its base commit and tree. Empty for other topics."""
    model: str
    system: str
    tools: tuple[Block, ...]


class UserTurn(_Event):
    """A message from the harness to the model."""

    kind: Literal["said"] = "said"
    about: Topic = "task"
    content: tuple[Block, ...]
    ending: Ending | None = None
    """How the model's work ended, if one of the tool calls answered here ended it."""
    relays: tuple[str, ...] = ()
    """The keys of what this turn forwards, such as a MaintainerMessage, to avoid repeats."""


class Usage(Frozen):
    input: int = 0
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0

    @property
    def prompt(self) -> int:
        """The tokens of the request, cached or not."""
        return self.input + self.cache_read + self.cache_write

    @property
    def total(self) -> int:
        return self.prompt + self.output


class AssistantTurn(_Event):
    kind: Literal["replied"] = "replied"
    about: Topic = "task"
    content: tuple[Block, ...]
    """The reply's blocks. Empty for a failed request, a cache refresh or an unusable reply."""
    stop_reason: str | None
    usage: Usage
    cost_usd: float
    model: str = ""
    """The model that was asked. Empty in older journals."""

    @property
    def is_turn(self) -> bool:
        """Whether this counts as a turn. A failed request or a cache refresh does not."""
        return self.stop_reason not in (None, CACHE_REFRESH)


class HandedOver(_Event):
    """The conversation about the task is full. The next one begins with the model's note."""

    kind: Literal["handover"] = "handover"
    note: str
    is_written: bool = True
    """Whether the model wrote a note. If it called tools instead, their results are used."""


class CommandRan(_Event):
    kind: Literal["command"] = "command"
    by: Literal["model", "harness"]
    purpose: str = ""
    """Why the harness ran it: "set-up", "tests on base"."""
    role: CommandRole = "agent"
    command: str
    exit_code: int
    timed_out: bool = False
    seconds: float
    output: str
    """The output, with its colour codes but no other terminal codes."""
    blocked: tuple[str, ...] = ()
    """The destinations that the command was blocked from reaching, if the sandbox reports them."""

    @property
    def failed(self) -> bool:
        return self.timed_out or self.exit_code != 0

    @property
    def went_wrong(self) -> bool:
        """Whether it failed, and that is more than a measurement.

        Tests, linters and builds of changed trees are often meant to fail: before the fix, on a
        mutant, with old findings. The proof and the checks say which of their results count.
        """
        return self.failed and self.role in ("set-up", "agent")

    @model_validator(mode="before")
    @classmethod
    def _with_role(cls, row: Any) -> Any:
        """Infer the role of a harness command that was stored before roles were."""
        if not isinstance(row, dict) or "role" in row or row.get("by") != "harness":
            return row
        purpose = str(row.get("purpose"))
        if purpose in ("set-up", "toolchain", "service", "build"):
            return row | {"role": "set-up"}
        is_check = re.fullmatch(r"(?!.*(tests|yourself)).* (on base|with the change)", purpose)
        return row | {"role": "check" if is_check else "test"}


class FileEdited(_Event):
    kind: Literal["edit"] = "edit"
    path: str
    diff: str


class PagesFetched(_Event):
    """The host fetched pages that a writer linked or the config lists, or found that it cannot."""

    kind: Literal["pages"] = "pages"
    urls: tuple[str, ...]
    """Every address that was asked for, so that none is tried twice."""
    pages: tuple[Attachment, ...] = ()
    left_out: tuple[str, ...] = ()


class ScreenshotTaken(_Event):
    """The model took a picture of a page that its sandbox serves."""

    kind: Literal["screenshot"] = "screenshot"
    url: str
    width: int = 0
    """The width of the browser's window, in CSS pixels."""
    image: Image
    is_before: bool
    """Whether the model had yet to change anything but tests."""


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
    """Tests that were seen to fail intermittently."""


class Proved(_Event):
    """A proof was made, whatever its verdict."""

    kind: Literal["proof"] = "proof"
    base: str
    tree: str
    proof: Proof
    terms: Terms = Terms()
    files: tuple[str, ...] = ()
    """The new files that the model named when it submitted."""


class Reviewed(_Event):
    kind: Literal["reviewed"] = "reviewed"
    subject: str
    check: Check
    examples: tuple[CounterExample, ...] = ()


class SentBack(_Event):
    """A change that could have been accepted went back to the model, to be improved."""

    kind: Literal["sent_back"] = "sent_back"
    by: Literal["checks", "review"]
    findings: tuple[Finding, ...]
    weaknesses: tuple[Weakness, ...] = ()
    ending: Ending
    """The ending to use if the model never submits again."""
    before_proof: bool = False
    """Whether linters sent the change back before it was proved."""


class WorkSaved(_Event):
    """The working tree's changes from the base, as a binary git patch."""

    kind: Literal["work"] = "work"
    patch: bytes
    unnamed: tuple[str, ...] = ()
    """New files in the patch that the model has not yet named as part of its change."""


class AttemptBegan(_Event):
    """The run set an attempt's result aside, and started afresh."""

    kind: Literal["attempt"] = "attempt"
    number: int
    previous: Outcome
    """How the attempt before it ended. This is published if no later one does better."""
    reproduced: Reproduced | None = None
    """The accepted reproduction that it starts with, if any."""
    tests: bytes = b""
    """The tests of that reproduction, as a binary git patch."""


class Pushed(_Event):
    """This run's work, up to `patch`, was pushed to the branch."""

    kind: Literal["pushed"] = "pushed"
    patch: bytes
    commits: tuple[str, ...]


class Ended(_Event):
    kind: Literal["ended"] = "ended"
    outcome: Outcome
    last_attempt: Outcome | None = None
    """How the last attempt ended, if `outcome` was chosen from several.

    A run that is resumed after that continues the chosen attempt.
    """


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
    | PagesFetched
    | ScreenshotTaken
    | RecipeFound
    | Planned
    | Reproduced
    | Proved
    | Reviewed
    | SentBack
    | WorkSaved
    | AttemptBegan
    | Ended
    | Published,
    Field(discriminator="kind"),
]


def stages_for(task: Task) -> tuple[Stage, ...]:
    """Return the stages that a run on this task can go through, in order."""
    return ("prepare", "plan", "reproduce") if task.goal == "reproduce" else get_args(Stage)


def seconds_between(event: Event, following: Event) -> float:
    """Return the running time between two events: 0 if queued, dead or waiting for a person."""
    waited = isinstance(event, Ended | Published) and isinstance(
        following, MaintainerMessage | Ended
    )
    if waited or isinstance(event, Assigned) or isinstance(following, Began):
        return 0.0
    return (following.at - event.at).total_seconds()
