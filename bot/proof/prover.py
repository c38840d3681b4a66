"""Making a proof: split the change, run the trees, and hand the results to the gates."""

import asyncio
from collections.abc import Sequence

from bot.config import PATHS
from bot.domain import Proof, Reason
from bot.errors import ReprobotError
from bot.proof import judge, wording
from bot.proof.findings import Findings
from bot.proof.red import Red, decide_red
from bot.proof.results import Limits, NoResult, Results, Selection
from bot.proof.runners import runners_for
from bot.proof.split import Split, build_trees, classify
from bot.proof.trees import Diff, load_diff
from bot.proof.trials import Subject, Trials
from bot.proof.verdict import Evidence, decide
from bot.workspace import Entry, Workspace


class BrokenBase(ReprobotError):
    code = "broken_base"


class Prover:
    """It remembers each tree's results, so a second proof repeats only what has changed."""

    def __init__(self, workspace: Workspace, limits: Limits | None = None) -> None:
        self._workspace = workspace
        self._mirror = workspace.mirror
        self._runners = runners_for(workspace.recipe, workspace.journal.redact)
        self._trials = Trials(workspace, self._runners, limits or Limits())
        self._examined: dict[str, tuple[Split, tuple[Reason, ...]]] = {}
        self.already_failing: tuple[str, ...] = ()
        """What fails or cannot load on base, once `check_base` has run."""

    @property
    def command(self) -> str:
        """How the tests are run, from the repository's root."""
        return "; ".join(runner.command() for runner in self._runners)

    async def check_base(self) -> None:
        """Raises BrokenBase if the tests give no result, or there are some and none passes."""
        advice = f"Mend the cause, or set `setup` and `test` in {PATHS[0]}."
        base = await self._base()
        try:
            results = await self._trials.run(base)
        except NoResult as error:
            raise BrokenBase(f"{error}\n\n{advice}") from None
        failed = [test.id for test in results.having("failed")]
        self.already_failing = (*(error.id for error in results.load_errors), *failed)
        if results.having("passed"):
            return
        if causes := await self._why_none_passes(base, results):
            raise BrokenBase(f"{wording.listing('No test passes on base.', causes)}\n\n{advice}")

    async def split(self, tree: str) -> Split:
        split, _ = await self._examine(tree)
        return split

    async def reproduce(self, tree: str, tests: Sequence[str] = ()) -> Red:
        """Whether the tree's changed tests, and the named ones, fail without the rest of it."""
        split, objections = await self._examine(tree)
        if objections:
            return Red(reasons=objections)
        if not (split.tests or tests):
            heading = (
                "No test code or data has changed, and no existing test is named. If tests live "
                f"somewhere unusual, `test.paths` in {PATHS[0]} has to say so."
            )
            others = (f"{path} is not test code" for path in split.source + split.docs)
            return Red(reasons=(wording.reason("not_red", heading, others),))
        try:
            return await self._reproduce(split, [name.removeprefix("./") for name in tests])
        except NoResult as error:
            return Red(reasons=(Reason(code="no_result", detail=str(error)),))

    async def prove(self, tree: str) -> Proof:
        split, reasons = await self._examine(tree)
        if split.fix_tree == (await self._base()).tree:
            reasons = (Reason(code="not_red", detail="Nothing has changed from base."),)
        if not reasons:
            try:
                proof = decide(await self._gather(split))
            except NoResult as error:
                reasons = (Reason(code="no_result", detail=str(error)),)
            else:
                return proof.model_copy(
                    update={
                        "command": self._command_for(proof),
                        "test_tree": split.test_tree,
                        "test_files": split.tests,
                    }
                )
        return Proof(verdict="unproved", reasons=reasons, command=self.command)

    async def _examine(self, tree: str) -> tuple[Split, tuple[Reason, ...]]:
        """All that can be said without running anything: the split, and the first gate."""
        fix = await self._mirror.tree(tree)
        if fix not in self._examined:
            base = (await self._base()).tree
            diff = await self._diff(base, fix)
            kinds = await asyncio.to_thread(classify, diff, self._runners)
            self._examined[fix] = (
                await build_trees(self._mirror, base, fix, diff, kinds, self._runners),
                await asyncio.to_thread(judge.same_judge, diff, kinds, self._runners),
            )
        return self._examined[fix]

    async def _reproduce(self, split: Split, named: Sequence[str]) -> Red:
        base = await self._trials.run(await self._base())
        test = Subject(split.test_tree, "without the fix")
        if names := frozenset(named or split.modules):
            results = await self._trials.run(test, Selection(names | {*split.modules}))
            red = decide_red(split, named, base, results)
            has_data = split.tests != split.modules
            if named or not has_data or not any(r.code == "not_red" for r in red.reasons):
                return red
        # Changed data or fixtures can turn a test red in any file.
        return decide_red(split, named, base, await self._trials.run(test))

    async def _gather(self, split: Split) -> Evidence:
        base = await self._base()
        fix = Subject(split.fix_tree, "with the change")
        test = fix if split.test_tree == fix.tree else Subject(split.test_tree, "without the fix")
        old = Subject(split.old_tree, "from base, with the change")
        old = fix if old.tree == fix.tree else old
        first = Findings(split, *[await self._trials.run(each) for each in (base, test, fix, old)])
        return Evidence(
            first,
            fixed=await self._trials.compare(test, fix, first.in_question),
            kept=await self._trials.compare(base, old, first.broken),
            edited=await self._trials.compare(base, test, first.silenced),
        )

    async def _why_none_passes(self, base: Subject, results: Results) -> list[str]:
        """Nothing, if that is because the repository has no tests yet."""
        causes = [wording.unloadable(error) for error in results.load_errors]
        causes += (wording.fate(test, results) for test in results.tests)
        if causes:
            return causes
        tree = (await self._diff(base.tree, base.tree)).base
        modules = (path for runner in self._runners for path in runner.test_modules(tree))
        return [f"`{self.command}` runs no test in {path}" for path in modules]

    def _command_for(self, proof: Proof) -> str:
        ids = [reproducer.id for reproducer in proof.reproducers] or proof.new_passing
        commands = [runner.command(ids) for runner in self._runners]
        return "; ".join(filter(None, commands)) or self.command

    async def _base(self) -> Subject:
        return Subject(await self._mirror.tree(self._workspace.base), "on base")

    async def _diff(self, base: str, fix: str) -> Diff:
        def reads(path: str, entry: Entry) -> bool:
            return judge.reads(path, entry) or any(runner.reads(path) for runner in self._runners)

        return await load_diff(self._mirror, base, fix, reads)
