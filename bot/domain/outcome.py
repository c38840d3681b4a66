"""How a run ends: its outcome, and the work that it offers."""

from typing import Literal

from bot.domain.base import Frozen, Reason
from bot.domain.proof import Claim, Proof, Reproduction, Verdict
from bot.domain.task import Note

OutcomeKind = (
    Verdict | Literal["answered", "reproduced", "not_reproduced", "waiting", "stopped", "failed"]
)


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
    pull_title: str = ""
    summary: str = ""
    steps_done: tuple[int, ...] | None = None
    """The plan's finished steps, counted from 1, if the model listed them."""
    tree: str | None = None
    """The git tree that the model submitted, if any."""
    claim: Claim | None = None
    """The claim with which it was submitted."""
    responses: tuple[Response, ...] = ()
    notes: tuple[Note, ...] = ()
    applied: tuple[str, ...] = ()
    """The threads whose suggestions the harness applied."""
    reproduction: Reproduction | None = None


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
    fetch: str = ""
    """The ref on GitHub that has `head`, if a clone would not fetch it, as for a fork's commit."""


class Outcome(Frozen):
    kind: OutcomeKind
    reason: Reason | None = None
    """What ended the run, unless the model submitted and the proof alone decided."""
    title: str = ""
    pull_title: str = ""
    """A new title for the pull request. In a revision, `title` is only the commit's."""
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
    reproduction: Reproduction | None = None
    work: Work | None = None
    commits: Commits | None = None
    unheld_ci: tuple[str, ...] = ()
    """The CI that runs although the commits have a skip marker."""
    test_edited: bool = False
    """Whether the tests were changed after they first reproduced the problem."""
    screenshots: int = 0
    """How many pictures of the application the run's page shows."""
    attempts: int = 1
    """How many attempts the run made. The cost and time are those of them all."""
    attempt: int = 1
    """The number of the attempt whose result this is."""
    model: str = ""
    cost_usd: float = 0.0
    seconds: float = 0.0

    @property
    def awaits_claim(self) -> bool:
        """Whether the work is finished, and unproved only until a person accepts its claim."""
        is_finished = self.kind == "unproved" and not self.reason
        return bool(is_finished and self.proof and self.proof.awaits_claim)

    @property
    def offers_change(self) -> bool:
        """Whether the outcome becomes a pull request."""
        return self.kind in ("proved", "checked", "unproved")
