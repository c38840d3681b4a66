"""How a run ends: its outcome, and the work that it offers."""

from typing import Literal

from bot.domain.base import Frozen
from bot.domain.proof import Proof, Verdict
from bot.domain.reasons import Reason
from bot.domain.task import Note

OutcomeKind = Verdict | Literal["answered", "not_reproduced", "waiting", "stopped", "failed"]


class Plan(Frozen):
    steps: tuple[str, ...]
    done: int = 0


class Response(Frozen):
    thread: str
    text: str


class Ending(Frozen):
    """How a conversation ended: with the model's summary of its change, a reason, or both."""

    reason: Reason | None = None
    title: str = ""
    summary: str = ""
    tree: str | None = None
    """The git tree that the model submitted, if any."""
    responses: tuple[Response, ...] = ()
    notes: tuple[Note, ...] = ()
    applied: tuple[str, ...] = ()
    """The threads whose suggestions the harness applied."""


class Work(Frozen):
    """A change as data, from which any machine can build the same commits."""

    base: str
    """The commit that the change starts from. Each patch is a binary git patch against it."""
    suggested: bytes = b""
    """The patch with only the reviewers' suggestions."""
    test: bytes
    """The patch with the suggestions and the tests."""
    whole: bytes
    merged: str | None = None
    """The other parent, if the change is a merge."""


class Commits(Frozen):
    base: str
    test: str | None
    """The commit that is base with only the tests changed, if there is one."""
    head: str


class Outcome(Frozen):
    kind: OutcomeKind
    reason: Reason | None = None
    """What ended the run, unless the model submitted and the proof alone decided."""
    title: str = ""
    summary: str = ""
    responses: tuple[Response, ...] = ()
    notes: tuple[Note, ...] = ()
    applied: tuple[str, ...] = ()
    recipe: str = ""
    """A config for reprobot.yml, if a model had to work one out."""
    template: str = ""
    """The repository's pull request template, which the summary follows."""
    plan: Plan | None = None
    proof: Proof | None = None
    work: Work | None = None
    commits: Commits | None = None
    unheld_ci: tuple[str, ...] = ()
    """The CI that runs although the commits have a skip marker."""
    test_edited: bool = False
    """Whether the tests were changed after they first reproduced the problem."""
    model: str = ""
    cost_usd: float = 0.0
    seconds: float = 0.0

    @property
    def offers_change(self) -> bool:
        """Whether the outcome becomes a pull request."""
        return self.kind in ("proved", "checked", "unproved")
