"""The questions that tell a real fix from one that only turns a test green."""

import asyncio
import posixpath
from collections.abc import Collection, Iterable
from dataclasses import dataclass

from bot.domain import Check, Mutants, Proof, Weakness
from bot.languages.base.results import EVERYTHING, Results, Selection
from bot.languages.file_kinds import (
    dependency_file,
    is_example_or_tooling,
    language_of,
    looks_like_a_test,
)
from bot.proof.running.trials import TreeTester
from bot.proof.split import Split
from bot.proof.strength import questions, special_cases
from bot.proof.strength.change import Change
from bot.proof.strength.mutants import Budget, MutationRun, Tests, try_mutants
from bot.proof.strength.nearby import describe_skips, nearby_tests
from bot.proof.strength.reach import Reach, measure
from bot.text import decode, printable
from bot.workspace import Workspace

_SHARE_FOR_MUTANTS = 0.2
"""The time for mutants, as a share of what the harness has spent on testing."""
_LEAST_SECONDS = 5
_QUICK_SUITE_SECONDS = 30
_MOST_SEARCHES = 20
_MOST_SURVIVORS = 3


@dataclass(frozen=True)
class Examination:
    """What mutating and reading a proved fix showed."""

    change: Change
    run: MutationRun
    widest_tests: str
    """The name of the largest set of tests that a surviving mutant has passed."""
    weaknesses: tuple[Weakness, ...]
    special_cases: Check
    exercised: Check | None
    """A check that was not run, if nothing showed whether a reproducer runs the fix."""

    @property
    def count(self) -> Mutants:
        return Mutants(caught=len(self.run.noticed), tried=len(self.run.mutants))

    @property
    def needed_lines(self) -> set[tuple[str, int]]:
        """The changed lines that a test has been seen to depend on."""
        return {(mutant.path, mutant.mutation.line) for mutant in self.run.noticed}

    def checks(self, reported: Collection[tuple[str, int]] = ()) -> list[Check]:
        """Return the checks, without the survivors on lines that are already `reported`."""
        lines = {
            (each.path, each.mutation.line): each for each in self.run.having("survived")[::-1]
        }
        found = [
            (*line, f"{self.widest_tests.capitalize()} still pass if {mutant.mutation.summary}.")
            for line, mutant in sorted(lines.items())
            if line not in reported
        ]
        why = self.run.not_run or ("" if self.run.mutants else "no mutation of the fix could run")
        mutants = Check.of("mutants", found[:_MOST_SURVIVORS], why)
        weak = mutants.model_copy(update={"weaknesses": self.weaknesses})
        return [weak, self.special_cases, *filter(None, [self.exercised])]


class Strength:
    """Probes and mutates the fixes of one workspace. Probe runs are cached by tree."""

    def __init__(self, workspace: Workspace, trials: TreeTester) -> None:
        self._workspace = workspace
        self._mirror = workspace.mirror
        self._trials = trials
        self._reaches: dict[tuple[str, str, Selection], Reach] = {}
        self._stages: dict[str, list[Tests]] = {}

    async def weigh(self, split: Split, proof: Proof, fix: Results) -> Proof:
        """Add the skipped tests of `fix`, and refuse a fix that its reproducers do not run."""
        nearby = nearby_tests(fix, {*split.source, *split.tests})
        skips = tuple(self._workspace.redact(printable(line)) for line in describe_skips(nearby))
        more: dict[str, object] = {"skipped": len(fix.having("skipped")), "skipped_nearby": skips}
        if is_fix_to_source(split, proof):
            stages = self._stages[split.fix_tree] = self._stages_for(proof, fix, nearby)
            reach = await self.reach(split, split.fix_tree, stages[0].selection)
            reason = questions.not_exercised(reach, proof.reproducers)
            if reason and not await self._loaded_as_text(split.source, split.fix_tree):
                more |= {"verdict": "unproved", "reasons": (reason,)}
        return proof.model_copy(update=more)

    async def reach(self, split: Split, tree: str, selection: Selection) -> Reach:
        """Return which statements run, of those in which `tree` differs from the test tree."""
        key = split.test_tree, tree, selection
        if key not in self._reaches:
            change = await Change.read(self._mirror, self._workspace.base, split, tree)
            self._reaches[key] = await measure(self._trials, change, tree, selection)
        return self._reaches[key]

    async def examine(self, split: Split, proof: Proof, seconds: float) -> Examination:
        """Mutate and read a proved fix to the source. No mutant is started after `seconds`."""
        tree = split.fix_tree
        stages = self._stages.get(tree) or self._stages_for(proof, Results(), ())
        reach = await self.reach(split, tree, stages[0].selection)
        usual = max(_LEAST_SECONDS, _SHARE_FOR_MUTANTS * self._seconds_spent())
        budget = Budget(min(usual, seconds), seconds)
        run = await try_mutants(self._trials, tree, reach, stages, budget)
        loaded = await self._loaded_as_text(questions.read_as_text(reach.change), tree)
        read = questions.read_as_text(reach.change, loaded)
        weaknesses = questions.weaknesses(reach, proof.reproducers, run, read)
        why = reach.unknown or "no probe showed that a reproducer runs the change"
        is_shown = reach.reached or run.having("caught")
        return Examination(
            reach.change,
            run,
            stages[-1].name,
            await asyncio.to_thread(tuple, weaknesses),
            await self._special_cases(reach.change),
            None if is_shown else Check(name="exercised", not_run=why),
        )

    def _stages_for(self, proof: Proof, fix: Results, nearby: Collection[str]) -> list[Tests]:
        """Return ever larger sets of tests for a mutant to face, the last being all if quick."""
        ids = frozenset(reproducer.id for reproducer in proof.reproducers)
        stages = [Tests("the reproducers", Selection(ids), ids)]
        wider = {"the tests near the change": Selection(frozenset(nearby))}
        if not proof.extent and self._trials.slowest_suite_seconds <= _QUICK_SUITE_SECONDS:
            wider["all tests"] = EVERYTHING
        for name, selection in wider.items():
            tests = {test.id for test in fix.having("passed") if selection.covers(test.id)}
            if passing := tests - {*proof.flaky, *stages[-1].passing}:
                stages.append(Tests(name, selection, {*stages[-1].passing, *passing}))
        return stages

    def _seconds_spent(self) -> float:
        """Return the time that the harness's commands have taken since set-up."""
        commands = self._workspace.run_context.journal.view.since_last_end.commands
        return sum(c.seconds for c in commands if c.by == "harness" and c.purpose != "set-up")

    async def _special_cases(self, change: Change) -> Check:
        in_tests = await asyncio.to_thread(special_cases.literals_of_tests, change)
        suspects = sorted(special_cases.suspects(change, in_tests))[:_MOST_SEARCHES]
        base = self._workspace.base
        known = {key for key in suspects if await self._lines_with(base, _spellings(key))}
        found = await asyncio.to_thread(special_cases.special_cases, change, in_tests, known)
        return Check.of("special_cases", found)

    async def _loaded_as_text(self, paths: Iterable[str], tree: str) -> set[str]:
        """Return the files that the product may read rather than run, such as templates."""
        loaded = set()
        for path in paths:
            folder, name = posixpath.split(path)
            names = [name, *(_spellings(posixpath.basename(folder)) if folder else ())]
            if questions.loads_as_text(path, await self._lines_with(tree, names)):
                loaded.add(path)
        return loaded

    async def _lines_with(self, rev: str, texts: Iterable[str]) -> list[str]:
        """Return the lines of the product's code that have one of these texts."""
        patterns = [word for text in texts for word in ("-e", text.replace("\n", " "))]
        found = await self._mirror.git.attempt("grep", "-IFwz", *patterns, rev)
        rows = (row.partition(":")[2].partition("\0") for row in decode(found.output).split("\n"))
        others = (looks_like_a_test, is_example_or_tooling, dependency_file)
        return [
            line
            for path, _, line in rows
            if language_of(path) and not any(is_other(path) for is_other in others)
        ]


def _spellings(value: str) -> list[str]:
    """Return the ways to write a literal in code."""
    return [f'"{value}"', f"'{value}'", *([value] if value[0].isdigit() else [])]


def is_fix_to_source(split: Split, proof: Proof) -> bool:
    """Check whether a change is proved by its tests, and has source to ask the questions of."""
    return proof.verdict == "proved" and bool(proof.reproducers and split.source)
