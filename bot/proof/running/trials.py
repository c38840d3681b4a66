"""Running a tree's tests, each time in a fresh checkout, and caching the results."""

import time
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace

from bot.languages.base.results import EVERYTHING, NoResult, Results, Selection, TimeLimits
from bot.languages.base.runner import Runner
from bot.languages.versions import bumps_between
from bot.proof import wording
from bot.proof.evidence import Comparison, Side
from bot.text import clip, printable
from bot.workspace import Checkout, Workspace

_MAX_CRASHES = 5


@dataclass(frozen=True)
class NamedTree:
    tree: str
    name: str
    """The tree's label in the command log and in reasons, such as "on base"."""


FirstRun = tuple[NamedTree, Results]


class TreeTester:
    """Runs one workspace's suites on any tree."""

    def __init__(self, workspace: Workspace, runners: Sequence[Runner], limits: TimeLimits) -> None:
        self._workspace = workspace
        self._runners = runners
        self._limits = limits
        self._cache: dict[tuple[str, Selection, int], Results] = {}
        self.slowest_suite_seconds = 0.0
        """The longest time that a run of a whole suite has taken."""

    async def run(
        self, subject: NamedTree, selection: Selection = EVERYTHING, *, repeat: int = 0
    ) -> Results:
        """Run the selected tests, cached by tree, selection and `repeat`. Raises NoResult."""
        key = (subject.tree, selection, repeat)
        if key not in self._cache:
            extent = "tests" if selection.names is None else "chosen tests"
            purpose = f"{extent} {subject.name}{', again' if repeat else ''}"
            try:
                self._cache[key] = await self._run_suites(subject.tree, selection, purpose)
            except NoResult as error:
                cause = self._workspace.redact(printable(str(error)))
                message = f"The {extent} {subject.name} gave no result: {cause}"
                raise NoResult(message, timed_out=error.timed_out) from None
        return self._cache[key]

    def remember(self, subject: NamedTree, selection: Selection, results: Results) -> Results:
        """Cache results from elsewhere, unless there are some already, and return those cached."""
        return self._cache.setdefault((subject.tree, selection, 0), results)

    def has_run(self, subject: NamedTree, selection: Selection) -> bool:
        return (subject.tree, selection, 0) in self._cache

    async def compare(
        self, before: FirstRun, after: FirstRun, asked: frozenset[str], scope: Selection
    ) -> Comparison:
        """Run the tests in question again, until it is clear how each behaves on each side."""
        sides: dict[str, Side] = {before[0].tree: "before", after[0].tree: "after"}
        in_order = [sides[tree] for tree, _, _ in self._cache if tree in sides]
        comparison = Comparison.start(before[1], after[1], asked, *in_order[-1:])
        while step := comparison.next_run():
            side, extent = step
            subject, _ = before if side == "before" else after
            earlier = len(comparison.runs(side, extent))
            if extent == "whole":
                results = await self.run(subject, scope, repeat=earlier)
            else:
                results = await self.run(subject, Selection(asked), repeat=earlier + 1)
            comparison = comparison.adding(side, extent, results)
        return comparison

    @asynccontextmanager
    async def reusable(self, tree: str) -> AsyncIterator[Checkout]:
        """Yield one checkout, not yet built, for many calls of `run_in`. They prove nothing."""
        workspace = await self.workspace_for(tree)
        if workspace is not self._workspace and workspace.disposable:
            # Go and Cargo use only the packages that the tree's own manifests list.
            added = await workspace.mirror.changes(workspace.base, workspace.installed)
            tree = await workspace.mirror.with_entries(tree, {c.path: c.new for c in added})
        async with workspace.checkout(tree) as checkout:
            yield checkout

    async def workspace_for(self, tree: str) -> Workspace:
        """Return the set-up with base's versions, unless the tree asks for others."""
        old = self._workspace.previous
        return (
            old if old and not await bumps_between(old.mirror, old.base, tree) else self._workspace
        )

    async def run_in(
        self, checkout: Checkout, selection: Selection, purpose: str, seconds: float
    ) -> Results:
        """Build a checkout as its files now are, and run tests with a timeout. Raises NoResult."""
        await _build(checkout, may_fail=True)
        limits = TimeLimits(test=seconds, suite=2 * seconds)
        results = Results()
        for runner, share in self._selections_by_runner(selection):
            results += await runner.run(checkout, share, limits, purpose)
        return results

    def _selections_by_runner(self, selection: Selection) -> list[tuple[Runner, Selection]]:
        """Divide a selection among suites by folder. If a test is in none, all suites get it."""
        names = selection.names or frozenset()
        owned = [{n for n in names if runner.owns(f"{n}/")} for runner in self._runners]
        if not names or set().union(*owned) != names:
            return [(runner, selection) for runner in self._runners]
        return [
            (runner, EVERYTHING if runner.suite.path in own else Selection(frozenset(own)))
            for runner, own in zip(self._runners, owned, strict=True)
            if own
        ]

    async def _run_suites(self, tree: str, selection: Selection, purpose: str) -> Results:
        """Run each suite. A monorepo's packages share one checkout, so it is built only once."""
        shares = self._selections_by_runner(selection)
        results = Results()
        for group in [shares] if self._workspace.recipe.packages else [[each] for each in shares]:
            async with self._built_checkout(tree) as checkout:
                parts = [await self._run_suite(checkout, *share, purpose) for share in group]
            for share, part in zip(group, parts, strict=True):
                results += await self._resume_after_crashes(tree, *share, purpose, part)
        return results

    async def _resume_after_crashes(
        self, tree: str, runner: Runner, selection: Selection, purpose: str, part: Results
    ) -> Results:
        """Run the remaining tests after one crashes the runner. That test counts as failed."""
        results, fatal = part, []
        while part.died_in is not None:
            fatal.append(part.died_in)
            if len(fatal) == _MAX_CRASHES:
                raise NoResult(wording.listing("one test after another kills the runner:", fatal))
            rest = replace(selection, done=frozenset(results.tests))
            async with self._built_checkout(tree) as checkout:
                part = await self._run_suite(
                    checkout, runner, rest, f"{purpose}, the rest after a crash"
                )
            results += part
        return results

    async def _run_suite(
        self, checkout: Checkout, runner: Runner, selection: Selection, purpose: str
    ) -> Results:
        limits = replace(self._limits, suite=runner.suite.timeout or self._limits.suite)
        began = time.monotonic()
        results = await runner.run(checkout, selection, limits, purpose)
        if selection.names is None:
            self.slowest_suite_seconds = max(self.slowest_suite_seconds, time.monotonic() - began)
        return results

    @asynccontextmanager
    async def _built_checkout(self, tree: str) -> AsyncIterator[Checkout]:
        base = await self._workspace.mirror.tree(self._workspace.base)
        async with self.reusable(tree) as checkout:
            await _build(checkout, may_fail=tree != base)
            yield checkout


async def _build(checkout: Checkout, *, may_fail: bool) -> None:
    if failure := await checkout.build(may_fail=may_fail):
        how = "timed out" if failure.timed_out else f"exited with {failure.exit_code}"
        raise NoResult(f"the build, or a service, {how}.\n{clip(failure.output.strip(), 2_000)}")
