"""Running a fix's reproducers against small mutations of it, all in one sandbox."""

import shlex
import time
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import zip_longest
from typing import Literal

from bot.languages.base.results import NoResult, Selection
from bot.languages.changed.mutations import Mutation
from bot.proof.running.trials import TreeTester
from bot.proof.strength.reach import Reach
from bot.workspace import Checkout

MOST = 12
_LEAST_TIMEOUT = 5
_SLACK = 10
"""How many times the reproducers' timeout is given to any other tests."""
_COMMAND_SECONDS = 60

Fate = Literal["caught", "caught_by_others", "survived"]
"""Whether a reproducer failed, only another test did, or none."""
_Outcome = Literal["pass", "fail", "unusable"]


@dataclass(frozen=True)
class Mutant:
    path: str
    mutation: Mutation
    fate: Fate


@dataclass(frozen=True)
class MutationRun:
    mutants: Sequence[Mutant] = ()
    not_run: str = ""

    def having(self, fate: Fate) -> list[Mutant]:
        return [mutant for mutant in self.mutants if mutant.fate == fate]

    @property
    def noticed(self) -> list[Mutant]:
        return [mutant for mutant in self.mutants if mutant.fate != "survived"]


@dataclass(frozen=True)
class Tests:
    """What to run, and the ids of the tests in it that pass with the fix."""

    name: str
    selection: Selection
    passing: Collection[str]


@dataclass(frozen=True)
class Budget:
    """The seconds for which mutants are started: `usual`, but `most` while none is caught."""

    usual: float
    most: float


async def try_mutants(
    trials: TreeTester, tree: str, reach: Reach, stages: Sequence[Tests], budget: Budget
) -> MutationRun:
    """Try mutations of the changed code that the reproducers reach, until the budget is spent.

    The first of the `stages` is the reproducers. A mutant that passes one goes on to the next.
    """
    if not (candidates := list(in_order(reach))[:MOST]):
        return MutationRun()
    began, mutants = time.monotonic(), list[Mutant]()
    async with trials.reusable(tree) as checkout:
        mutator = _Mutator(trials, checkout, reach, stages[0], stages[1:])
        for path, mutation in candidates:
            is_settled = any(mutant.fate == "caught" for mutant in mutants)
            # Leave time for this mutant, and for the run with none.
            spent = time.monotonic() - began + (2 * mutator.last_seconds if is_settled else 0)
            if spent > (budget.usual if is_settled else budget.most):
                break
            if fate := await mutator.fate_of(path, mutation):
                mutants.append(Mutant(path, mutation, fate))
        if not await mutator.still_passes():
            return MutationRun(not_run="the tests do not pass a second time in one sandbox")
    return MutationRun(mutants)


def in_order(reach: Reach) -> Iterator[tuple[str, Mutation]]:
    """Yield the mutations that can matter, taking one from each statement in turn."""
    unreached = {(path, site.offset) for path, site in {*reach.change.places} - reach.reached}
    by_statement = defaultdict[tuple[bool, str, int], list[tuple[str, Mutation]]](list)
    for path, code in reach.change.code.items():
        for each in code.mutations:
            if not (reach.reached and (path, each.site) in unreached):
                by_statement[not each.is_logic, path, each.site or each.line].append((path, each))
    for turn in zip_longest(*(by_statement[key] for key in sorted(by_statement))):
        yield from filter(None, turn)


@dataclass
class _Mutator:
    trials: TreeTester
    checkout: Checkout
    reach: Reach
    reproducers: Tests
    others: Sequence[Tests]
    last_seconds: float = 0
    _mutated: str = ""
    _sizes: set[int] = field(default_factory=set)
    _runs: int = 0
    _failed: set[str] = field(default_factory=set)
    """One test from each run but the first, in which it failed. `_passed` is of the same runs."""
    _passed: set[str] = field(default_factory=set)

    async def fate_of(self, path: str, mutation: Mutation) -> Fate | None:
        """Try one mutant. Return None if it does not compile or load, which shows nothing."""
        await self._restore(unless=path)
        await self._write(path, mutation.applied_to(self._original(path)))
        self._mutated = path
        purpose = f"mutant at {path}:{mutation.line}"
        began = time.monotonic()
        outcome = await self._run(self.reproducers, purpose)
        self.last_seconds = time.monotonic() - began
        if outcome != "pass":
            return "caught" if outcome == "fail" else None
        for tests in self.others:
            if (outcome := await self._run(tests, f"{purpose}, {tests.name}", _SLACK)) != "pass":
                return "caught_by_others" if outcome == "fail" else None
        return "survived"

    async def still_passes(self) -> bool:
        """Check that the failures were the mutants' doing, and not that of state left by a run."""
        if not (doubted := self._failed - self._passed):
            return True
        await self._restore()
        tests = Tests("those that failed", Selection(frozenset(doubted)), doubted)
        return await self._run(tests, "no mutant, as a control", _SLACK) == "pass"

    async def _run(self, tests: Tests, purpose: str, slack: int = 1) -> _Outcome:
        seconds = slack * (_LEAST_TIMEOUT + 3 * self.reach.seconds)
        try:
            results = await self.trials.run_in(self.checkout, tests.selection, purpose, seconds)
        except NoResult as error:
            return "fail" if error.timed_out else "unusable"
        finally:
            self._runs += 1
        failed = sorted(test for test in tests.passing if results.status(test) == "failed")
        passed = {test for test in tests.passing if results.status(test) == "passed"}
        if self._runs > 1:
            self._failed.update(failed[:1])
            self._passed |= passed
        return "fail" if failed else "pass" if len(passed) == len(tests.passing) else "unusable"

    async def _restore(self, unless: str = "") -> None:
        if self._mutated not in ("", unless):
            await self._write(self._mutated, self._original(self._mutated))

    async def _write(self, path: str, data: bytes) -> None:
        """Write a file so that no cache takes it for an earlier one of the same size and second."""
        while len(data) in self._sizes:
            data += b"\n"
        self._sizes.add(len(data))
        checkout = self.checkout
        await checkout.sandbox.write(f"{checkout.root}/{path}", data)
        for each in checkout.recipe.prebuilds:
            if each.outputs:
                script = (
                    f"git ls-files -- {shlex.join(each.inputs)} | grep -qFx {shlex.quote(path)}"
                    f" && git clean -fdxq -- {shlex.join(each.outputs)}"
                )
                await checkout.sandbox.run(script, timeout=_COMMAND_SECONDS, cwd=checkout.root)

    def _original(self, path: str) -> bytes:
        return self.reach.change.source[path].after or b""
