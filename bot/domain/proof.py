"""The proof of a change: its test results, its verdict and its checks."""

from collections.abc import Iterable
from typing import Any, Literal, Self

from bot.domain.base import Frozen
from bot.domain.reasons import Reason

Verdict = Literal["proved", "checked", "unproved"]
READY = ("proved", "checked")
"""The verdicts that make a pull request ready for review, rather than a draft."""

REVIEW = "review"
"""The name of the only check that calls a model."""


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


class Finding(Frozen):
    """A problem that the change introduced. Line 0 stands for the whole file."""

    check: str
    path: str
    line: int
    message: str

    @property
    def place(self) -> str:
        return f"{self.path}:{self.line}" if self.line else self.path


class Check(Frozen):
    """The result of one check of a change, other than its tests. It never alters a verdict."""

    name: str
    findings: tuple[Finding, ...] = ()
    not_run: str = ""
    """Why the check was skipped, wholly or in part."""

    @classmethod
    def of(cls, name: str, found: Iterable[tuple[str, int, str]], not_run: str = "") -> Self:
        """Build a check from (path, line, message) tuples, dropping duplicates."""
        findings = (Finding(check=name, path=p, line=n, message=m) for p, n, m in found)
        return cls(name=name, findings=tuple(dict.fromkeys(findings)), not_run=not_run)


class Proof(Frozen):
    """The test results for a change, and their verdict. Only bot.proof gives a verdict."""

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
    by_script: bool = False
    """Whether a script's exit code stood for a test result, because there is no test suite."""
    extent: str = ""
    """Which tests were not run, and which changed code no suite covers."""
    tallies: tuple[Tally, ...] = ()
    flags: tuple[str, ...] = ()
    """Ways in which the change makes tests easier to pass. They block nothing."""
    missing: tuple[str, ...] = ()
    """Submodules and large files that the tests had to do without."""
    test_tree: str = ""
    test_files: tuple[str, ...] = ()
    """The changed files that are tests, which with base make `test_tree`."""
    tests_share_files: bool = False
    """Whether some of `test_files` also hold part of the fix, and so cannot be taken whole."""
    checks: tuple[Check, ...] = ()

    @property
    def findings(self) -> tuple[Finding, ...]:
        return tuple(finding for check in self.checks for finding in check.findings)

    def with_checks(self, *checks: Check) -> Self:
        return self.model_copy(update={"checks": (*self.checks, *checks)})

    def public(self) -> dict[str, Any]:
        """Return the `proof` object of the commands' JSON."""
        gaps = [("tests", self.extent), *((check.name, check.not_run) for check in self.checks)]
        return {
            "verdict": self.verdict,
            "reasons": [reason.model_dump() for reason in self.reasons],
            "reproducers": [reproducer.id for reproducer in self.reproducers],
            "regressions": list(self.regressions),
            "flaky": list(self.flaky),
            "already_failing": list(self.already_failing),
            "findings": [finding.model_dump() for finding in self.findings],
            "not_run": [{"check": name, "reason": reason} for name, reason in gaps if reason],
        }
