"""The nouns of a run: a task goes in, an outcome comes out."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict

Role = Literal["writer", "outsider", "bot"]
Verdict = Literal["proved", "checked", "unproved"]
OutcomeKind = Verdict | Literal["not_reproduced", "waiting", "stopped", "failed"]


class Frozen(BaseModel):
    model_config = ConfigDict(frozen=True, ser_json_bytes="base64", val_json_bytes="base64")


class Post(Frozen):
    """Something that a person wrote, less whatever GitHub does not show a reader."""

    author: str
    role: Role
    text: str


class Task(Frozen):
    """An issue as it stood when it was labelled."""

    title: str
    body: Post
    comments: tuple[Post, ...] = ()
    number: int | None = None
    """The issue that a pull request would close. A task from a file has none."""
    left_out: tuple[str, ...] = ()
    """What the model was not shown and why, one phrase each."""


class Plan(Frozen):
    steps: tuple[str, ...]
    done: int = 0


class Reason(Frozen):
    """Why something fell short. `detail` may quote a command or a model, so it is only text."""

    code: str
    detail: str


class Reproducer(Frozen):
    id: str
    failure: str
    """What the runner said of it before the fix."""
    by_load_error: bool = False
    """Its file could not load before the fix, so the test itself was never seen to fail."""


class Proof(Frozen):
    """What the harness saw. Only bot.proof makes one."""

    verdict: Verdict
    reasons: tuple[Reason, ...] = ()
    reproducers: tuple[Reproducer, ...] = ()
    regressions: tuple[str, ...] = ()
    flaky: tuple[str, ...] = ()
    already_failing: tuple[str, ...] = ()
    changed_expectations: tuple[str, ...] = ()
    """Tests that passed before, whose old version the fix breaks and whose new one it passes."""
    new_passing: tuple[str, ...] = ()
    """New tests that pass but are not reproducers."""
    still_passing: int = 0
    """How many other tests pass both before and after."""
    command: str = ""
    """A shell command with which a person can run the reproducers."""

    def public(self) -> dict[str, Any]:
        """The `proof` object of the commands' JSON."""
        return {
            "verdict": self.verdict,
            "reasons": [reason.model_dump() for reason in self.reasons],
            "reproducers": [reproducer.id for reproducer in self.reproducers],
            "regressions": list(self.regressions),
            "flaky": list(self.flaky),
            "already_failing": list(self.already_failing),
        }


class Ending(Frozen):
    """How a conversation ended: with the model's account of its change, a reason, or both."""

    reason: Reason | None = None
    title: str = ""
    summary: str = ""
    tree: str | None = None
    """What the model submitted, if it did."""


class Work(Frozen):
    """A change as data, from which any machine can build the same commits."""

    base: str
    test: bytes
    """A binary git patch from base: the tests alone."""
    whole: bytes
    """Also from base: the tests and the fix."""


class Commits(Frozen):
    base: str
    test: str
    """Base with only the tests changed; it is `base` or `head` if the change is all one kind."""
    head: str


class Outcome(Frozen):
    kind: OutcomeKind
    reason: Reason | None = None
    """What ended the run, unless the model submitted and the proof alone decided."""
    title: str = ""
    summary: str = ""
    plan: Plan | None = None
    proof: Proof | None = None
    work: Work | None = None
    commits: Commits | None = None
    test_edited: bool = False
    """The tests were changed after they first reproduced the problem."""
    model: str = ""
    cost_usd: float = 0.0
    seconds: float = 0.0

    @property
    def offers_change(self) -> bool:
        """Whether it becomes a pull request."""
        return self.kind in ("proved", "checked", "unproved")
