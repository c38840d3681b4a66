"""The provisional findings from one run of each tree, and the tests that need a rerun."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from bot.languages.base.results import Result, Results
from bot.proof.split import Split


@dataclass(frozen=True)
class FirstPass:
    """The results of one run on each of four trees: base, and the three in `Split`."""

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
        return frozenset(test.id for test in self.fix.having("passed") if self._was_red(test))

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


def added(now: Iterable[Result], before: Iterable[Result]) -> frozenset[str]:
    """Return the ids of tests with no counterpart in `before`, whose test code may differ."""
    now, before = list(now), list(before)
    # An input such as the time of day makes a new case in every run, under the same id.
    return unmatched(now, before) - unmatched(before, now)


def unmatched(tests: Iterable[Result], others: Iterable[Result]) -> frozenset[str]:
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
