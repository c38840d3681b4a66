"""The evidence for a proof: what one run of each tree suggests, and what reruns confirm. Pure."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal, Self

from bot.languages.base.results import LoadError, Result, Results, Status
from bot.proof.split import Split

Side = Literal["before", "after"]
Extent = Literal["whole", "alone"]
_SIDES: tuple[Side, ...] = ("before", "after")
_Behaviour = Literal["steady", "differs", "perhaps_order", "order", "flaky"]


@dataclass(frozen=True)
class FirstPass:
    """The provisional findings from one run of four trees: base, and the three in `Split`."""

    split: Split
    base: Results
    test: Results
    fix: Results
    old: Results

    @cached_property
    def new(self) -> frozenset[str]:
        return added(self.fix.tests.values(), self.base.tests.values())

    @cached_property
    def written(self) -> frozenset[str]:
        """The new tests in changed files. Elsewhere, a new id may only hold a timestamp."""
        return frozenset(test for test in self.new if self.fix.tests[test].file in self.split.tests)

    @cached_property
    def turned_green(self) -> frozenset[str]:
        """The tests that fail without the fix and pass with it: reproducers, once confirmed."""
        passing = (test for test in self.fix.having("passed") if test.id not in self.contradicted)
        return frozenset(test.id for test in passing if self._was_red(test))

    @cached_property
    def contradicted(self) -> frozenset[str]:
        """The old, failing tests that pass in one run with the fix and fail in the other.

        The two trees differ only in other tests, unless the change has a helper or data for them.
        """
        if not {*self.split.tests} <= {test.file for test in self.fix.tests.values()}:
            return frozenset()
        untouched = (t.id for t in self.base.having("failed") if t.file not in self.split.tests)
        return frozenset(
            test
            for test in untouched
            if (self.fix.status(test), self.old.status(test)) == ("passed", "failed")
        )

    @cached_property
    def newly_red(self) -> frozenset[str]:
        return added(self.test.having("failed"), self.base.having("failed"))

    @cached_property
    def not_green(self) -> frozenset[str]:
        """The tests that newly fail with the fix, and newly red ones that it does not fix."""
        still_failing = filter(self._failed_on_base, self.old.having("failed"))
        still_red = {test for test in self.newly_red if self.fix.status(test) != "passed"}
        # A failure on base may have been flaky, and base's results may come from the cache.
        broken = {t.id for t in self.fix.having("failed") if self.test.status(t.id) == "passed"}
        return added(self.fix.having("failed"), still_failing) | still_red | broken

    @cached_property
    def broken(self) -> frozenset[str]:
        """The tests that pass on base but not with the fix: regressions, pending a rerun."""
        passed = (test.id for test in self.base.having("passed"))
        return frozenset(test for test in passed if self.old.status(test) != "passed")

    @cached_property
    def silenced(self) -> frozenset[str]:
        """The tests that stop failing through edits to tests, when the product is unchanged."""
        if self.split.changes_product or not self.split.tests:
            return frozenset()
        return added(self.base.having("failed"), self.test.having("failed"))

    @cached_property
    def new_load_errors(self) -> tuple[LoadError, ...]:
        """The load errors with the fix that base lacks, or that are in changed test files."""
        return tuple(error for error in self.fix.load_errors if error.id not in self.known_errors)

    @cached_property
    def known_errors(self) -> frozenset[str]:
        return frozenset(error.id for error in self.base.load_errors) - {*self.split.tests}

    @property
    def in_question(self) -> frozenset[str]:
        """The tests to rerun when comparing the test tree with the fix."""
        new = {test for test in self.written if self.fix.status(test) != "skipped"}
        asked_of_old = self.broken if self.split.old_tree == self.split.fix_tree else frozenset()
        return self.turned_green | new | (self.not_green - asked_of_old)

    def was_edited_with_source(self, test: Result) -> bool:
        """Check whether a test inside a source file, such as a doctest, changed with the fix."""
        product = (*self.split.source, *self.split.build, *self.split.docs)
        if test.is_separable or test.file not in product:
            return False
        before = self.test.tests.get(test.id)
        return not (before and test.code and test.code == before.code)

    def _was_red(self, test: Result) -> bool:
        if error := self.test.hidden_by(test.id):
            red = error.cause == "missing_name" and test.id in self.new
        else:
            red = self.test.status(test.id) == "failed"
        return red and not self.was_edited_with_source(test)

    def _failed_on_base(self, test: Result) -> bool:
        status = self.base.status(test.id)
        is_new_file = self.split.old_tree == self.split.fix_tree and test.file in self.split.tests
        return status == "failed" or (status == "unloaded" and not is_new_file)


@dataclass(frozen=True)
class Comparison:
    """The test runs of two trees that have the same tests.

    A test in question is rerun alone, which is cheap. If its result differs, it is run alone once
    more, to tell flakiness from dependence on other tests. In the second case the whole suite is
    rerun, and that result decides.
    """

    asked: frozenset[str]
    """The tests in question. A run of only these is `alone`."""
    history: tuple[tuple[Side, Extent, Results], ...]
    latest: Side = "after"
    """The side whose first run came last."""

    @classmethod
    def start(
        cls, before: Results, after: Results, asked: frozenset[str], latest: Side = "after"
    ) -> Self:
        return cls(asked, (("before", "whole", before), ("after", "whole", after)), latest)

    @property
    def has_repeated_whole(self) -> bool:
        return any(len(self.runs(side, "whole")) > 1 for side in _SIDES)

    def adding(self, side: Side, extent: Extent, results: Results) -> Self:
        return replace(self, history=(*self.history, (side, extent, results)))

    def runs(self, side: Side, extent: Extent) -> list[Results]:
        return [results for s, e, results in self.history if (s, e) == (side, extent)]

    def next_run(self) -> tuple[Side, Extent] | None:
        """Return the side and extent of the next run, or None if no more are needed."""
        # In the opposite order to the first runs, so an alternating test does not look steady.
        for side in (self.latest, *_SIDES):
            if self.asked and not self.runs(side, "alone"):
                return side, "alone"
        seen = [{side: self._behaviour(side, test) for side in _SIDES} for test in self.asked]
        undecided = [each for each in seen if "flaky" not in each.values()]
        steps: tuple[tuple[_Behaviour, Extent], ...] = (
            ("differs", "alone"),
            ("perhaps_order", "whole"),
        )
        for behaviour, extent in steps:
            for side in _SIDES:
                if any(each[side] == behaviour for each in undecided):
                    return side, extent
        if any("order" in each.values() for each in undecided):
            return next(((s, "whole") for s in _SIDES if len(self.runs(s, "whole")) < 2), None)
        return None

    def is_confirmed(self, test_id: str) -> bool:
        """Check whether each side repeated its first result, under the same selection."""
        if test_id not in self.asked or not all(self.runs(side, "alone") for side in _SIDES):
            return False
        seen = {self._behaviour(side, test_id) for side in _SIDES}
        repeated_whole = all(len(self.runs(side, "whole")) > 1 for side in _SIDES)
        return seen == {"steady"} or (seen <= {"steady", "order"} and repeated_whole)

    def is_flaky(self, test_id: str, *sides: Side) -> bool:
        """Check whether a test is flaky on any of the given sides (default: both)."""
        return test_id in self.asked and any(
            self._behaviour(side, test_id) not in ("steady", "order") for side in sides or _SIDES
        )

    def has_unstable_id(self, test_id: str) -> bool:
        """Check whether a test is in only some runs and passes there, as with a timestamped id."""
        seen = {results.status(test_id) for _, _, results in self.history}
        return seen == {"passed", "absent"}

    def _behaviour(self, side: Side, test_id: str) -> _Behaviour:
        whole_runs, alone_runs = self.runs(side, "whole"), self.runs(side, "alone")
        # After the change only passing matters: failing once and being absent once is not flaky.
        view: Callable[[Status], object] = str if side == "before" else "passed".__eq__
        whole = {view(results.status(test_id)) for results in whole_runs}
        alone = {view(results.status(test_id)) for results in alone_runs}
        if len(whole) > 1 or len(alone) > 1:
            return "flaky"
        if alone <= whole:
            return "steady"
        if len(alone_runs) < 2:
            return "differs"
        return "order" if len(whole_runs) > 1 else "perhaps_order"


@dataclass(frozen=True)
class Evidence:
    first: FirstPass
    fixed: Comparison
    """The comparison of the test tree with the fix."""
    kept: Comparison
    """The comparison of base with the old tree, which is the fix with base's tests."""
    edited: Comparison
    """The comparison of base with the test tree."""
    flaky_errors: frozenset[str] = frozenset()
    """The load errors outside the changed files that a second run with the fix did not have."""
    discounted: Mapping[str, str] = field(default_factory=dict)
    """The tests that turn green but show nothing about the product, each with the reason."""

    @cached_property
    def reproducers(self) -> list[str]:
        confirmed = filter(self.fixed.is_confirmed, self.first.turned_green)
        return sorted(test for test in confirmed if test not in self.discounted)

    @cached_property
    def broken(self) -> list[str]:
        return sorted(test for test in self.first.broken if not self.kept.is_flaky(test))

    @cached_property
    def regressions(self) -> list[str]:
        """The broken tests, less one old version of each reproducer that was seen to fail."""
        base, test = self.first.base.tests, self.first.test.tests
        excuses = (test[each] for each in self.reproducers if each in test)
        return sorted(_unmatched((base[each] for each in self.broken), excuses))

    @cached_property
    def not_green(self) -> list[str]:
        """The tests that do not pass with the fix. An old test may be flaky; a new one may not."""
        first, is_flaky = self.first, self.fixed.is_flaky
        old = {test for test in first.not_green & self.fixed.asked if not is_flaky(test)}
        lasting = (test for test in first.written if not self.fixed.has_unstable_id(test))
        new = (first.new & first.not_green) | {test for test in lasting if is_flaky(test, "after")}
        told_already = set(self.regressions) - first.newly_red
        return sorted((old | new) - told_already)

    @cached_property
    def flaky(self) -> list[str]:
        comparisons = (self.fixed, self.kept, self.edited)
        tests = {test for each in comparisons for test in each.asked if each.is_flaky(test)}
        tests -= {*self.reproducers}  # only the old version of a rewritten one can be flaky
        return sorted(tests | self.flaky_errors | self.first.contradicted)

    @cached_property
    def unparsable(self) -> list[LoadError]:
        errors = self.first.test.load_errors + self.first.fix.load_errors
        return [e for e in errors if e.cause == "syntax" and e.file in self.first.split.tests]


def added(now: Iterable[Result], before: Iterable[Result]) -> frozenset[str]:
    """Return the ids of tests with no counterpart in `before`, whose test code may differ."""
    now, before = list(now), list(before)
    # An input such as the time of day makes a new case in every run, under the same id.
    return _unmatched(now, before) - _unmatched(before, now)


def _unmatched(tests: Iterable[Result], others: Iterable[Result]) -> frozenset[str]:
    """Pair each of `others` with a test of the same case, and return the unpaired tests' ids."""
    cases = {test.id: test.case for test in others}
    spare = Counter(cases.values())
    left = set()
    # A test with the same id as well is the first to claim a partner.
    for test in sorted(tests, key=lambda test: cases.get(test.id) != test.case):
        if spare[test.case]:
            spare[test.case] -= 1
        else:
            left.add(test.id)
    return frozenset(left)
