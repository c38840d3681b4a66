"""Comparing test runs of two trees that have the same tests, and choosing the next rerun.

A test in question is rerun alone, which is cheap. If its result differs, it is run alone once more,
to tell flakiness from dependence on other tests. In the second case the whole suite is rerun, and
that result decides.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal, Self

from bot.languages.base.results import Results, Status

Side = Literal["before", "after"]
Extent = Literal["whole", "alone"]
_SIDES: tuple[Side, ...] = ("before", "after")
_Behaviour = Literal["steady", "differs", "perhaps_order", "order", "flaky"]


@dataclass(frozen=True)
class Runs:
    whole: tuple[Results, ...]
    alone: tuple[Results, ...] = ()
    """The runs of only the tests in question."""


@dataclass(frozen=True)
class Comparison:
    before: Runs
    after: Runs
    asked: frozenset[str]
    """The tests in question."""

    @classmethod
    def start(cls, before: Results, after: Results, asked: frozenset[str]) -> Self:
        return cls(Runs((before,)), Runs((after,)), asked)

    def runs(self, side: Side) -> Runs:
        return self.before if side == "before" else self.after

    def adding(self, side: Side, extent: Extent, results: Results) -> Self:
        runs = self.runs(side)
        if extent == "whole":
            runs = replace(runs, whole=(*runs.whole, results))
        else:
            runs = replace(runs, alone=(*runs.alone, results))
        return replace(self, before=runs) if side == "before" else replace(self, after=runs)

    def next_run(self) -> tuple[Side, Extent] | None:
        """Return the side and extent of the next run, or None if no more are needed."""
        # In the opposite order to the first runs, so an alternating test does not look steady.
        for side in reversed(_SIDES):
            if self.asked and not self.runs(side).alone:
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
            return next(((s, "whole") for s in _SIDES if len(self.runs(s).whole) < 2), None)
        return None

    def is_confirmed(self, test_id: str) -> bool:
        """Check whether each side repeated its first result, under the same selection."""
        if test_id not in self.asked or not (self.before.alone and self.after.alone):
            return False
        seen = {self._behaviour(side, test_id) for side in _SIDES}
        repeated_whole = len(self.before.whole) > 1 and len(self.after.whole) > 1
        return seen == {"steady"} or (seen <= {"steady", "order"} and repeated_whole)

    def is_flaky(self, test_id: str, *sides: Side) -> bool:
        """Check whether a test is flaky on any of the given sides (default: both)."""
        return test_id in self.asked and any(
            self._behaviour(side, test_id) not in ("steady", "order") for side in sides or _SIDES
        )

    def has_unstable_id(self, test_id: str) -> bool:
        """Check whether a test is in only some runs and passes there, as with a timestamped id."""
        sides = (self.before, self.after)
        seen = {each.status(test_id) for runs in sides for each in runs.whole + runs.alone}
        return seen == {"passed", "absent"}

    def _behaviour(self, side: Side, test_id: str) -> _Behaviour:
        runs = self.runs(side)
        # After the change only passing matters: failing once and being absent once is not flaky.
        view: Callable[[Status], object] = str if side == "before" else "passed".__eq__
        whole = {view(results.status(test_id)) for results in runs.whole}
        alone = {view(results.status(test_id)) for results in runs.alone}
        if len(whole) > 1 or len(alone) > 1:
            return "flaky"
        if alone <= whole:
            return "steady"
        if len(runs.alone) < 2:
            return "differs"
        return "order" if len(runs.whole) > 1 else "perhaps_order"
