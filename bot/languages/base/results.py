"""The types for selecting tests and for their results, independent of any one runner."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Literal

ReportedStatus = Literal["passed", "failed", "skipped"]
Status = ReportedStatus | Literal["unloaded", "absent"]
Cause = Literal["missing_name", "syntax", "other"]

REPORT_BYTES = 60_000_000
_WEIGHT: Mapping[ReportedStatus, int] = {"skipped": 0, "passed": 1, "failed": 2}


class NoResult(Exception):
    """A test run that gave no trustworthy result. The message gives the cause."""

    def __init__(self, cause: str, *, timed_out: bool = False) -> None:
        super().__init__(cause)
        self.timed_out = timed_out
        """Whether the suite as a whole timed out, in which case a subset might not."""


@dataclass(frozen=True)
class TimeLimits:
    """The timeouts for one test and for a whole suite, in seconds."""

    test: float = 120
    suite: float = 600


@dataclass(frozen=True)
class Selection:
    names: frozenset[str] | None = None
    """Ids of tests, or of whatever holds them, such as a file. None is the whole suite."""
    done: frozenset[str] = frozenset()
    """The tests to skip, because they ran before the runner crashed."""

    def covers(self, test_id: str) -> bool:
        names = self.names
        return names is None or test_id in names or any(is_under(test_id, each) for each in names)


EVERYTHING = Selection()


@dataclass(frozen=True)
class Result:
    id: str
    status: ReportedStatus
    file: str
    case: str
    """The test's identity across versions of the test code, even if positional ids shift."""
    message: str = ""
    code: str = ""
    """A digest of a test that lives in a source file, used to detect edits to it."""
    is_separable: bool = False
    """Whether the test is in a source file, but the split copies it into the test tree."""


@dataclass(frozen=True)
class LoadError:
    id: str
    hides: str | tuple[str, ...]
    """The id prefixes of the tests that this error kept from running. "" matches all, () none."""
    file: str
    """The file that contains the error."""
    cause: Cause
    message: str


@dataclass(frozen=True)
class Results:
    tests: Mapping[str, Result] = field(default_factory=dict)
    load_errors: tuple[LoadError, ...] = ()
    died_in: str | None = None
    """The test that crashed the runner, if any. Later tests have not run yet."""

    @classmethod
    def of(
        cls, tests: Iterable[Result], errors: Iterable[LoadError] = (), died_in: str | None = None
    ) -> "Results":
        """Merge tests by id. A test that is reported more than once has failed if it ever did."""
        merged: dict[str, Result] = {}
        for test in tests:
            if test.id not in merged or _WEIGHT[test.status] > _WEIGHT[merged[test.id].status]:
                merged[test.id] = test
        return cls(merged, tuple({error.id: error for error in errors}.values()), died_in)

    def __add__(self, other: "Results") -> "Results":
        tests = [*self.tests.values(), *other.tests.values()]
        return Results.of(tests, self.load_errors + other.load_errors)

    def having(self, status: ReportedStatus) -> list[Result]:
        return [test for test in self.tests.values() if test.status == status]

    def hidden_by(self, test_id: str) -> LoadError | None:
        """Return the load error that kept this test from running, if any."""
        if test_id in self.tests:
            return None
        return next((e for e in self.load_errors if test_id.startswith(e.hides)), None)

    def status(self, test_id: str) -> Status:
        if test := self.tests.get(test_id):
            return test.status
        return "unloaded" if self.hidden_by(test_id) else "absent"


def is_under(test_id: str, name: str) -> bool:
    """Check whether `name` is the test, or its folder, file, class or parametrized function."""
    return test_id == name or test_id.startswith((f"{name}/", f"{name}::", f"{name}["))


def unique_ids(ids: Iterable[str]) -> Iterator[str]:
    """Make ids unique: the second `a` becomes `a[2]`, which selecting `a` also selects."""
    counts: Counter[str] = Counter()
    taken = set()
    for each in ids:
        unique = each
        while unique in taken:
            counts[each] += 1
            unique = f"{each}[{counts[each] + 1}]"
        taken.add(unique)
        yield unique


def unnumbered(name: str) -> str:
    """Remove the number that `unique_ids` may have added."""
    return re.sub(r"\[\d+\]$", "", name)


def filter_to_selection(results: Results, selection: Selection) -> Results:
    """Filter results to the selection, since a runner may have to run more than was selected."""
    if (names := selection.names) is None:
        return results

    def hides_one(id: str, hides: str | tuple[str, ...]) -> bool:
        return any(is_under(id, name) or f"{name}::".startswith(hides) for name in names)

    return replace(
        results,
        tests={test: result for test, result in results.tests.items() if selection.covers(test)},
        load_errors=tuple(e for e in results.load_errors if hides_one(e.id, e.hides)),
    )


def outside_tests(folder: str, name: str, message: str) -> LoadError:
    """Build a load error that hides no test. It blocks no proof if base has one of that name."""
    place = folder or "."
    return LoadError(f"{place}::({name})", (), place, "other", message)


def with_exit_code(results: Results, code: int, folder: str, output: str) -> Results:
    """Add a load error if the command exited non-zero but reported no failure.

    `results` must be all that the command reported, and `output` must be safe to show.
    """
    # Some runners fail when they find no test, which the gates check separately.
    if not code or not results.tests or results.load_errors or results.having("failed"):
        return results
    message = f"The test command exited with {code}, though no test failed.\n{output}".strip()
    return replace(results, load_errors=(outside_tests(folder, f"exit code {code}", message),))
