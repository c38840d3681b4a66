"""Running the trees of a change, each no further than its proof needs."""

from contextlib import suppress
from dataclasses import dataclass

from bot.languages.base.results import NoResult, Results, Selection
from bot.proof.evidence import Evidence, FirstPass
from bot.proof.running.narrowing import Narrowing, accounts_for, completed, is_conclusive
from bot.proof.running.trials import NamedTree, TreeTester
from bot.proof.split import Split


@dataclass(frozen=True)
class Gathering:
    trials: TreeTester
    base: NamedTree
    split: Split
    scope: Selection
    """The tests that stand for the whole suite."""

    async def evidence(self, narrowing: Narrowing | None) -> Evidence:
        """Return the evidence of narrowed runs if they are conclusive, else of whole ones."""
        base, fix = await self._whole(self.base), await self._whole(self._fix)
        if narrowing and self._test != self._fix:
            with suppress(NoResult):  # the whole suite may give one
                if (first := await self._narrowed(narrowing, base, fix)) is not None:
                    evidence = await self._confirmed(first)
                    if is_conclusive(evidence, narrowing):
                        return evidence
        test, old = await self._whole(self._test), await self._whole(self._old)
        return await self._confirmed(FirstPass(self.split, base, test, fix, old))

    async def _narrowed(
        self, narrowing: Narrowing, base: Results, fix: Results
    ) -> FirstPass | None:
        if (wanted := narrowing.on_test_tree(self.split, base, fix)) is None:
            return None
        modules = frozenset(self.split.modules)
        was_reproduced = self.trials.has_run(self._test, Selection(modules))
        test = Results()
        for names in filter(None, [modules, wanted - modules] if was_reproduced else [wanted]):
            test += await self.trials.run(self._test, Selection(names))
        if not accounts_for(test, wanted):
            return None
        test = completed(test, wanted | narrowing.files, base)
        return FirstPass(self.split, base, test, fix, await self._of_old(narrowing, base, fix))

    async def _of_old(self, narrowing: Narrowing, base: Results, fix: Results) -> Results:
        if self._old == self._fix or (names := narrowing.on_old_tree(base, fix)) is None:
            return await self._whole(self._old)
        part = await self.trials.run(self._old, Selection(names)) if names else Results()
        return completed(part, names | narrowing.files, fix)

    async def _confirmed(self, first: FirstPass) -> Evidence:
        base, test = (self.base, first.base), (self._test, first.test)
        fix, old = (self._fix, first.fix), (self._old, first.old)
        return Evidence(
            first,
            fixed=await self.trials.compare(test, fix, first.in_question, self.scope),
            kept=await self.trials.compare(base, old, first.broken, self.scope),
            edited=await self.trials.compare(base, test, first.silenced, self.scope),
            flaky_errors=await self._flaky_errors(first),
        )

    async def _flaky_errors(self, first: FirstPass) -> frozenset[str]:
        """Return the new errors in unchanged test files that do not come again, as a timeout's."""
        unchanged = {test.file for test in first.base.tests.values()} - {*self.split.tests}
        errors = {error.id for error in first.new_load_errors if error.file in unchanged}
        if not errors:
            return frozenset()
        again = await self.trials.run(self._fix, self.scope, repeat=1)
        return frozenset(errors - {error.id for error in again.load_errors})

    async def _whole(self, subject: NamedTree) -> Results:
        return await self.trials.run(subject, self.scope)

    @property
    def _fix(self) -> NamedTree:
        return NamedTree(self.split.fix_tree, "with the change")

    @property
    def _test(self) -> NamedTree:
        return self._unless_the_fix(self.split.test_tree, "without the fix")

    @property
    def _old(self) -> NamedTree:
        return self._unless_the_fix(self.split.old_tree, "from base, with the change")

    def _unless_the_fix(self, tree: str, name: str) -> NamedTree:
        return self._fix if tree == self.split.fix_tree else NamedTree(tree, name)
