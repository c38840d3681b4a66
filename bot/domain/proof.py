"""The proof of a change: its terms, test results, verdict and checks."""

from collections.abc import Iterable
from typing import Any, Literal, Self

from bot.domain.base import Frozen, Reason

Claim = Literal["fix", "check", "refactor", "upgrade"]
"""What a change says of itself, and so what its proof has to show."""
Verdict = Literal["proved", "checked", "unproved"]
READY = ("proved", "checked")
"""The verdicts that make a pull request ready for review, rather than a draft."""

REVIEW = "review"
"""The name of the only check that calls a model."""
COUNTER_EXAMPLE = "counter_example"
"""The `check` of a review's finding that a test confirms, and the code of its weakness."""
OnBase = Literal["passes", "fails", "does not run"]
"""How a counter-example does without the change."""


class Terms(Frozen):
    """What a change is judged by. Only a person can accept tests, or make a claim count."""

    claim: Claim = "fix"
    is_proposed: bool = False
    """Whether only the model has made the claim. It is tested, but the verdict is `unproved`."""
    accepted: tuple[str, ...] = ()
    """The ids of base's tests that the change may break."""
    accepted_by: str = ""


class Reproducer(Frozen):
    id: str
    failure: str
    """The runner's failure message before the fix."""
    by_load_error: bool = False
    """Whether its file failed to load before the fix, so the test itself was never seen to fail."""


class Tally(Frozen):
    """How often a test that is said to be flaky failed, without the change and with it."""

    id: str
    failed_before: int
    runs_before: int
    failed_after: int = 0
    runs_after: int = 0


class Reproduction(Frozen):
    """A test that the harness saw fail, in a run that was asked for no fix."""

    base: str
    patch: bytes
    """The test alone, as a binary git patch against `base`. Empty if `base` has the test."""
    reproducers: tuple[Reproducer, ...] = ()
    tallies: tuple[Tally, ...] = ()
    """How often the tests failed, if they fail only now and then."""
    first_bad_commit: str | None = None
    """The commit at which the tests fail, and on whose parent they pass."""
    first_bad_subject: str = ""
    fixed_since: str = ""
    """The release at which the tests fail, if they pass on `base`."""


class Finding(Frozen):
    """A problem that the change introduced. Line 0 stands for the whole file."""

    check: str
    path: str
    line: int
    message: str

    @property
    def place(self) -> str:
        return f"{self.path}:{self.line}" if self.line else self.path


class CounterExample(Frozen):
    """A reviewer's objection, with a new file of tests that the harness saw fail with the fix."""

    objection: Finding
    file: str
    code: str
    tests: tuple[str, ...]
    """The ids of the tests that failed."""
    on_base: OnBase


class Weakness(Frozen):
    """A reason to trust a proof less than its verdict suggests. `detail` is plain text."""

    code: str
    detail: str


class Mutants(Frozen):
    """How many wrong versions of the fix were tried, and how many made a test fail."""

    caught: int = 0
    tried: int = 0


class Rewrite(Frozen):
    """The code of one of base's tests that the change breaks, and of its new version, if any."""

    id: str
    before: str
    after: str = ""


class Check(Frozen):
    """The result of one check of a change, other than its tests. It never alters a verdict."""

    name: str
    findings: tuple[Finding, ...] = ()
    not_run: str = ""
    """Why the check was skipped, wholly or in part."""
    weaknesses: tuple[Weakness, ...] = ()

    @classmethod
    def of(cls, name: str, found: Iterable[tuple[str, int, str]], not_run: str = "") -> Self:
        """Build a check from (path, line, message) tuples, dropping duplicates."""
        findings = (Finding(check=name, path=p, line=n, message=m) for p, n, m in found)
        return cls(name=name, findings=tuple(dict.fromkeys(findings)), not_run=not_run)


class Proof(Frozen):
    """The test results for a change, and their verdict. Only bot.proof gives a verdict."""

    verdict: Verdict
    claim: Claim = "fix"
    reasons: tuple[Reason, ...] = ()
    reproducers: tuple[Reproducer, ...] = ()
    resolved: tuple[Finding, ...] = ()
    """For the claim `check`, the findings that base has and the change does not."""
    not_green: tuple[str, ...] = ()
    """The tests that should pass with the change and do not, other than regressions."""
    regressions: tuple[str, ...] = ()
    accepted: tuple[str, ...] = ()
    """The tests that would be regressions, had a person not accepted them."""
    accepted_by: str = ""
    rewrites: tuple[Rewrite, ...] = ()
    """The code of the regressions, accepted tests and changed expectations, where it is found."""
    flaky: tuple[str, ...] = ()
    already_failing: tuple[str, ...] = ()
    changed_expectations: tuple[str, ...] = ()
    """Tests that passed before, whose old version the fix breaks and whose new one it passes."""
    new_passing: tuple[str, ...] = ()
    """New tests that pass but are not reproducers."""
    still_passing: int = 0
    """How many other tests pass both before and after."""
    skipped: int = 0
    """How many tests are skipped with the change."""
    skipped_nearby: tuple[str, ...] = ()
    """A line for each file of tests near the change that has skips: how many, of how many, why."""
    mutants: Mutants = Mutants()
    command: str = ""
    """A shell command with which a person can run the reproducers."""
    by_script: bool = False
    """Whether a script's exit code stood for a test result, because there is no test suite."""
    extent: str = ""
    """Which tests were not run, and which changed code no suite covers."""
    tallies: tuple[Tally, ...] = ()
    flags: tuple[str, ...] = ()
    """Ways in which the change makes tests easier to pass. They block nothing."""
    missing: tuple[str, ...] = ()
    """Packages, submodules and large files that the tests had to do without."""
    test_tree: str = ""
    test_files: tuple[str, ...] = ()
    """The changed files that are tests, which with base make `test_tree`."""
    tests_share_files: bool = False
    """Whether some of `test_files` also hold part of the fix, and so cannot be taken whole."""
    checks: tuple[Check, ...] = ()

    @property
    def findings(self) -> tuple[Finding, ...]:
        return tuple(finding for check in self.checks for finding in check.findings)

    @property
    def weaknesses(self) -> tuple[Weakness, ...]:
        return tuple(weakness for check in self.checks for weakness in check.weaknesses)

    @property
    def review(self) -> Check | None:
        return next((check for check in self.checks if check.name == REVIEW), None)

    @property
    def awaits_claim(self) -> bool:
        """Whether the model's claim holds, and lacks only a person's acceptance."""
        return {reason.code for reason in self.reasons} == {"claim_not_accepted"}

    def with_checks(self, *checks: Check) -> Self:
        return self.model_copy(update={"checks": (*self.checks, *checks)})

    def public(self) -> dict[str, Any]:
        """Return the `proof` object of the commands' JSON."""
        gaps = [("tests", self.extent), *((check.name, check.not_run) for check in self.checks)]
        return {
            "verdict": self.verdict,
            "claim": self.claim,
            "reasons": [reason.model_dump() for reason in self.reasons],
            "reproducers": [reproducer.id for reproducer in self.reproducers],
            "resolved": [finding.model_dump() for finding in self.resolved],
            "weaknesses": [weakness.model_dump() for weakness in self.weaknesses],
            "mutants": self.mutants.model_dump(),
            "regressions": list(self.regressions),
            "accepted": list(self.accepted),
            "flaky": list(self.flaky),
            "already_failing": list(self.already_failing),
            "skipped": self.skipped,
            "findings": [finding.model_dump() for finding in self.findings],
            "not_run": [{"check": name, "reason": reason} for name, reason in gaps if reason],
        }
