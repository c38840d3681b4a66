"""What the hidden tests' results mean, for a change and for the task itself. Pure."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, Self

from bot.domain import Frozen
from bot.evaluation.spelling import Spellings
from bot.evaluation.tasks import Answers
from bot.proof.results import Result, Results

_EXPECTED_TO_FAIL = "it is marked as expected to fail"
_LISTED = 3


class Grade(Frozen):
    status: Literal["resolved", "unresolved", "ungraded"]
    detail: str = ""


@dataclass(frozen=True)
class Marks:
    unfixed: tuple[str, ...]
    """Of FAIL_TO_PASS, those that did not pass."""
    broken: tuple[str, ...]
    """Of PASS_TO_PASS, those that neither passed nor were skipped."""
    unseen: tuple[str, ...] = ()
    """Of `unfixed`, those that did not run, although every file loaded."""

    @classmethod
    def of(cls, answers: Answers, results: Results, sources: Mapping[str, bytes]) -> Self:
        named = Spellings(results, sources).tests_named
        unfixed = [n for n in answers.fail_to_pass if not _all_pass(named(n), or_skip=False)]
        broken = [n for n in answers.pass_to_pass if not _all_pass(named(n), or_skip=True)]
        unseen = [n for n in unfixed if all(test.status == "skipped" for test in named(n))]
        return cls(tuple(unfixed), tuple(broken), () if results.load_errors else tuple(unseen))

    @property
    def grade(self) -> Grade:
        lists = {"FAIL_TO_PASS": self.unfixed, "PASS_TO_PASS": self.broken}
        faults = [f"Not passed in {key}: {_some(names)}." for key, names in lists.items() if names]
        return Grade(status="unresolved" if faults else "resolved", detail=" ".join(faults))


def why_unfit(base: Marks, reference: Marks | None) -> str:
    """Why the hidden tests cannot tell a fix from none in our sandbox. Empty if they can."""
    if not base.unfixed:
        return "Every test in FAIL_TO_PASS passes here without any fix."
    if reference:
        fault = reference.grade.detail
        return fault and f"The task's own patch does not resolve it here. {fault}"
    if base.unseen:
        return f"In FAIL_TO_PASS, and not found or skipped here: {_some(base.unseen)}."
    if base.broken:
        return f"In PASS_TO_PASS, and not passing here before any change: {_some(base.broken)}."
    return ""


def _all_pass(tests: Sequence[Result], *, or_skip: bool) -> bool:
    """As in the official harness, an expected failure is a pass."""
    return bool(tests) and all(
        test.status == "passed"
        or (test.status == "skipped" and (or_skip or test.message == _EXPECTED_TO_FAIL))
        for test in tests
    )


def _some(names: Sequence[str]) -> str:
    rest = len(names) - _LISTED
    return ", ".join(f"`{n}`" for n in names[:_LISTED]) + (f" and {rest} more" if rest > 0 else "")
