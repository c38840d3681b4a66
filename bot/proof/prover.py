"""Making a proof: split the change, run the trees, and hand the results to the gates."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from bot.config import PATHS
from bot.domain import Claim, Proof, Reason, Reproducer, Tally, Terms
from bot.errors import ReprobotError
from bot.git import Entry
from bot.git.edits import edits_between
from bot.languages.base.results import (
    EVERYTHING,
    NoResult,
    Results,
    Selection,
    TimeLimits,
    is_under,
)
from bot.languages.base.trees import Tree, load_diff, load_tree
from bot.languages.runners import runners_for
from bot.languages.versions import bumps_between
from bot.proof import tampering, wording
from bot.proof.bumps import doubts_about
from bot.proof.claims.check import CompareTools
from bot.proof.claims.refactor import following_renames
from bot.proof.claims.tester import ClaimTester
from bot.proof.coverage import Coverage
from bot.proof.red import ReproductionCheck, decide_red, without_doubtful
from bot.proof.rewrites import rewrites_in
from bot.proof.running import flaky
from bot.proof.running.baseline import Baseline, Scope, affected_packages, may_supply
from bot.proof.running.gathering import Gathering
from bot.proof.running.narrowing import Narrowing, narrowing_for
from bot.proof.running.trials import NamedTree, TreeTester
from bot.proof.split import Split, build_trees, classify, is_read
from bot.proof.strength import Strength
from bot.proof.verdict import A_FIX, decide, reproducer, unless_proposed
from bot.text import printable
from bot.workspace import Workspace


class BrokenBase(ReprobotError):
    code = "broken_base"


class Prover:
    """Proves changes against one base. Results are cached by tree, so only new trees run."""

    def __init__(
        self,
        workspace: Workspace,
        limits: TimeLimits | None = None,
        compare_tools: CompareTools | None = None,
    ) -> None:
        self._workspace = workspace
        self._limits = limits
        self._mirror = workspace.mirror
        self._runners = runners_for(workspace.recipe, workspace.redact)
        self._trials = TreeTester(workspace, self._runners, limits or TimeLimits())
        self._baseline = Baseline(workspace, self._trials)
        self.strength = Strength(workspace, self._trials)
        self._claims = ClaimTester(workspace, self._trials, self.strength, compare_tools)
        self._examined: dict[str, tuple[Split, tuple[Reason, ...]]] = {}
        self._narrowings: dict[str, Narrowing | None] = {}
        self._fault_of_base: str | None = None
        self._code: Tree | None = None
        self.already_failing: tuple[str, ...] = ()
        """The ids that fail or cannot load on base. Set by `check_base`."""

    def at(self, workspace: Workspace) -> "Prover":
        """Return a prover with the same limits and tools, for another base or set-up."""
        return Prover(workspace, self._limits, self._claims.compare_tools)

    @property
    def command(self) -> str:
        """The command that runs the tests from the repository's root."""
        return "; ".join(runner.command() for runner in self._runners)

    async def check_base(self) -> None:
        """Run base's tests. Raise BrokenBase if there is no result, or none of them passes."""
        if self._fault_of_base is None:
            self._fault_of_base = await self._find_fault_of_base()
        if self._fault_of_base:
            advice = f"Fix the cause, or set `setup`, `build` and `test` in {PATHS[0]}."
            raise BrokenBase(f"{self._fault_of_base}\n\n{advice}")

    async def check_base_for(self, tree: str, claim: Claim = "fix") -> None:
        """Check base, but accept one with no passing test if the change in `tree` makes one pass.

        The change's tests are run only if base leaves that possible.
        """
        try:
            await self.check_base()
        except BrokenBase:
            with suppress(NoResult):
                if await self._repairs_base(tree, claim):
                    return
            raise

    async def results_on_base(self, split: Split | None = None) -> tuple[Scope, Results]:
        """Return the tests to run for a change, as far as time allows, and base's results."""
        changed = (*split.tests, *split.source, *split.build) if split else ()
        suites = [runner.suite.path for runner in self._runners]
        scope = affected_packages(changed, self._workspace.recipe.packages, suites)
        is_slow = await self._baseline.whole() is None
        modules = {*await self._modules(), *(split.modules if split else ())} if is_slow else ()
        return await self._baseline.within(scope, changed, modules)

    async def passing_on_base(self) -> int:
        _, results = await self.results_on_base()
        return len(results.having("passed"))

    async def split(self, tree: str) -> Split:
        split, _ = await self._split_and_check(tree)
        return split

    async def reproduce(self, tree: str, tests: Sequence[str] = ()) -> ReproductionCheck:
        """Check that the changed and the named tests fail without the rest of the change."""
        split, objections = await self._split_and_check(tree)
        if objections:
            return ReproductionCheck(reasons=objections)
        if not (split.tests or tests):
            heading = (
                "No test code or data has changed, and no existing test is named. If tests live "
                f"somewhere unusual, `test.paths` in {PATHS[0]} has to say so."
            )
            others = (f"{path} is not test code" for path in split.source + split.docs)
            return ReproductionCheck(reasons=(wording.reason("not_red", heading, others),))
        try:
            red = await self._reproduce(split, [name.removeprefix("./") for name in tests])
            doubts = {} if split.source else await self._doubts(split, red.reproducers)
        except NoResult as error:
            return ReproductionCheck(reasons=(Reason(code="no_result", detail=str(error)),))
        return without_doubtful(red, doubts)

    async def objections(self, tree: str) -> tuple[Reason, ...]:
        """Return the ways in which the change tampers with the tests."""
        return (await self._split_and_check(tree))[1]

    async def count_failures(
        self, tree: str, tests: Sequence[str], *, as_written: bool = False
    ) -> tuple[Tally, ...]:
        """Count how often the given flaky tests fail without the fix. Raises NoResult.

        Where base has them, its versions are run, unless they are wanted `as_written` in `tree`.
        """
        subject = await self._subject_before_fix(tree, tests, as_written=as_written)
        runs = await flaky.repeat(self._trials, subject, tests)
        return tuple(flaky.tally(name, runs) for name in tests)

    async def prove(
        self, tree: str, *, terms: Terms = A_FIX, repeating: Sequence[str] = ()
    ) -> Proof:
        """Prove the change in `tree`. Tests in `repeating` are flaky: run many times a side."""
        split, reasons = await self._split_and_check(tree)
        if split.fix_tree == await self._base_tree():
            reasons = (Reason(code="not_red", detail="Nothing has changed from base."),)
        try:
            proof = _unproved(*reasons) if reasons else await self._judge(split, terms, repeating)
        except NoResult as error:
            proof = _unproved(Reason(code="no_result", detail=str(error)))
        scripts = [runner for runner in self._runners if runner.suite.runner == "script"]
        about = {
            "claim": terms.claim,
            "command": self._command_for(proof),
            "by_script": any(runner.owns(r.id) for runner in scripts for r in proof.reproducers),
            "flags": await self._flags(split),
            "missing": self._workspace.missing,
            "test_tree": split.test_tree,
            "test_files": split.tests,
            "tests_share_files": not set(split.tests).isdisjoint(split.source),
        }
        return unless_proposed(self._redacted(proof), terms).model_copy(update=about)

    async def passes_same_tests(
        self, tree: str, split: Split, likely_to_fail: Sequence[str]
    ) -> bool:
        """Check whether every test that passes with the fix passes on `tree` too."""
        scope, _ = await self.results_on_base(split)
        fix = await self._trials.run(NamedTree(split.fix_tree, "with the change"), scope.selection)
        other = NamedTree(tree, "with one hunk undone")
        stages = [
            (Selection(frozenset(likely_to_fail)), likely_to_fail),
            (scope.selection, [test.id for test in fix.having("passed")]),
        ]
        try:
            for selection, wanted in stages:
                results = await self._trials.run(other, selection)
                if any(results.status(test) != "passed" for test in wanted):
                    return False
        except NoResult:
            return False
        return True

    async def _judge(self, split: Split, terms: Terms, repeating: Sequence[str]) -> Proof:
        try:
            scope, base = await self.results_on_base(split)
        except NoResult:
            if terms.claim == "check" and (proof := await self._claims.repair_of_build(split)):
                return proof
            raise
        if misplaced := tampering.misplaced_tests(split.source, base):
            return _unproved(misplaced)
        subject, is_fix = await self._baseline.subject(), terms.claim == "fix"
        tested, renames = split, dict[bytes, bytes]()
        if terms.claim == "refactor":
            tested, renames = await following_renames(self._mirror, subject.tree, split)
        gathering = Gathering(self._trials, subject, tested, scope.selection)
        evidence = await gathering.evidence(self._narrowings[split.fix_tree] if is_fix else None)
        first = evidence.first
        red = [reproducer(test, first.test) for test in evidence.reproducers]
        proof = decide(replace(evidence, discounted=await self._doubts(split, red)), terms)
        if not is_fix:
            proof = await self._claims.test(proof, split, first, scope.selection, renames)
        elif await self._may_fix_for_new_versions(split, proof):
            with_new = self.at(replace(self._workspace, previous=None))
            other = await with_new.prove(split.fix_tree, terms=terms, repeating=repeating)
            if other.verdict == "proved":
                return other
        if repeating:
            sides = (
                await self._subject_before_fix(split.fix_tree, repeating),
                NamedTree(split.fix_tree, "with the change"),
            )
            before, after = [await flaky.repeat(self._trials, side, repeating) for side in sides]
            proof = flaky.with_tallies(proof, [flaky.tally(n, before, after) for n in repeating])
        is_whole = scope.selection == EVERYTHING
        coverage = Coverage(await self._base_code(), self._workspace.recipe, split, base, is_whole)
        reason, gaps = await asyncio.to_thread(lambda: (coverage.reason(), [*coverage.gaps()]))
        if reason:
            reasons = (*proof.reasons, reason)
            proof = proof.model_copy(update={"verdict": "unproved", "reasons": reasons})
        extent = self._workspace.redact(printable(" ".join([scope.extent, *gaps])))
        rewrites = await rewrites_in(proof, base, self._workspace, split.fix_tree)
        proof = proof.model_copy(update={"extent": extent.strip(), "rewrites": rewrites})
        return await self.strength.weigh(split, proof, first.fix)

    async def _doubts(self, split: Split, red: Sequence[Reproducer]) -> dict[str, str]:
        return await doubts_about(
            red, split, self._workspace, self._trials, await self._base_code()
        )

    async def _may_fix_for_new_versions(self, split: Split, proof: Proof) -> bool:
        """Check whether a change's tests may show a bug that only the versions it moves to have."""
        lacks_only_red = [reason.code for reason in proof.reasons] == ["not_red"]
        if not (self._workspace.previous and split.source and split.tests and lacks_only_red):
            return False
        return bool(await bumps_between(self._mirror, self._workspace.base, split.fix_tree))

    def _redacted(self, proof: Proof) -> Proof:
        """Redact the reasons, since those against a claim quote the change."""
        redact = self._workspace.redact
        reasons = tuple(Reason(code=r.code, detail=redact(r.detail)) for r in proof.reasons)
        return proof.model_copy(update={"reasons": reasons})

    async def _subject_before_fix(
        self, tree: str, tests: Sequence[str], *, as_written: bool = False
    ) -> NamedTree:
        """Return base if it has these tests, else the test tree. A fix may edit a flaky test."""
        written = NamedTree((await self.split(tree)).test_tree, "without the fix")
        if as_written:
            return written
        base = await self._baseline.subject()
        known = await self._trials.run(base, Selection(frozenset(tests)))
        exist = all(any(is_under(test, name) for test in known.tests) for name in tests)
        return base if exist else written

    async def _modules(self) -> list[str]:
        base = await self._base_tree()
        tree = await load_tree(self._mirror, base, self._reads)
        return [path for runner in self._runners for path in runner.test_modules(tree)]

    async def _flags(self, split: Split) -> tuple[str, ...]:
        edits = await edits_between(self._mirror, await self._base_tree(), split.test_tree)

        def text(data: bytes | None) -> str:
            return (data or b"").decode(errors="replace")

        found = (tampering.flags(e.path, text(e.before), text(e.after)) for e in edits)
        return tuple(self._workspace.redact(printable(flag)) for flags in found for flag in flags)

    async def _split_and_check(self, tree: str) -> tuple[Split, tuple[Reason, ...]]:
        """Split the change and check it for tampering, without running anything."""
        fix = await self._mirror.tree(tree)
        if fix not in self._examined:
            base = await self._base_tree()
            diff = await load_diff(self._mirror, base, fix, self._reads)
            code = await self._base_code()
            kinds = await asyncio.to_thread(classify, diff, self._runners, code)
            split = await build_trees(self._mirror, base, fix, diff, kinds, self._runners)
            has_services = bool(self._workspace.recipe.services)
            self._narrowings[fix] = await asyncio.to_thread(
                narrowing_for, split, diff, kinds, self._runners, code, has_services
            )
            self._examined[fix] = (
                split,
                await asyncio.to_thread(
                    tampering.check_tampering,
                    diff,
                    kinds,
                    self._runners,
                    self._workspace.recipe.command_files,
                ),
            )
        return self._examined[fix]

    async def _reproduce(self, split: Split, named: Sequence[str]) -> ReproductionCheck:
        scope, base = await self.results_on_base(split)
        test = NamedTree(split.test_tree, "without the fix")
        elsewhere = (n for n in named if not any(is_under(n, path) for path in split.modules))
        if names := frozenset([*split.modules, *elsewhere]):  # as the proof will, to reuse this run
            results = await self._trials.run(test, Selection(names))
            red = decide_red(split, named, base, results)
            has_data = split.tests != split.modules
            if named or not has_data or not any(r.code == "not_red" for r in red.reasons):
                return red
        # Changed data or fixtures can turn a test red in any file.
        return decide_red(split, named, base, await self._trials.run(test, scope.selection))

    async def _find_fault_of_base(self) -> str:
        try:
            _, results = await self.results_on_base()
        except NoResult as error:
            return str(error)
        failed = [test.id for test in results.having("failed")]
        self.already_failing = (*(error.id for error in results.load_errors), *failed)
        causes = [] if results.having("passed") else await self._why_none_passes(results)
        return wording.listing("No test passes on base.", causes) if causes else ""

    async def _repairs_base(self, tree: str, claim: Claim) -> bool:
        split, objections = await self._split_and_check(tree)
        # The claim `check` may repair a build, without which base has no results.
        scope, base = (
            (Scope(), Results()) if claim == "check" else await self.results_on_base(split)
        )
        if objections or not split.changes_product:
            return False
        if base.load_errors and not base.having("failed"):
            edits = await edits_between(self._mirror, await self._base_tree(), split.fix_tree)
            if not any(may_supply(edits, error) for error in base.load_errors):
                return False
        fix = await self._trials.run(NamedTree(split.fix_tree, "with the change"), scope.selection)
        return bool(fix.having("passed"))

    async def _why_none_passes(self, results: Results) -> list[str]:
        """List the reasons why no test passes. Empty if the repository has no tests yet."""
        causes = [wording.unloadable(error) for error in results.load_errors]
        causes += (wording.describe_outcome(test, results) for test in results.tests)
        if causes:
            return causes
        return [f"`{self.command}` runs no test in {path}" for path in await self._modules()]

    def _command_for(self, proof: Proof) -> str:
        ids = [reproducer.id for reproducer in proof.reproducers] or proof.new_passing
        commands = [runner.command(ids) for runner in self._runners]
        return " && ".join(filter(None, commands)) or self.command

    async def _base_tree(self) -> str:
        return (await self._baseline.subject()).tree

    async def _base_code(self) -> Tree:
        """Return base with the content of its code, in every language."""
        if not self._code:
            base = await self._base_tree()
            self._code = await load_tree(self._mirror, base, is_read)
        return self._code

    def _reads(self, path: str, entry: Entry) -> bool:
        """Check whether a runner or the tampering check needs this file's content."""
        return tampering.reads(path, entry) or any(runner.reads(path) for runner in self._runners)


def _unproved(*reasons: Reason) -> Proof:
    return Proof(verdict="unproved", reasons=reasons)
