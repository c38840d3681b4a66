"""The test results on base, cached between runs: they are the same for every issue on a commit."""

from collections.abc import Collection

from pydantic import TypeAdapter

from bot.languages.base.folders import nearest
from bot.languages.base.results import EVERYTHING, NoResult, Results, Selection
from bot.proof.scope import Scope, nearest_tests
from bot.proof.trials import NamedTree, TreeTester
from bot.workspace import Workspace

MOST_NEAREST = 40
_FORMAT = 2
"""The cache's format version. Raise it when an adapter changes test ids or statuses."""
_TOO_SLOW = "too slow"
_RESULTS = TypeAdapter(Results)


class Baseline:
    def __init__(self, workspace: Workspace, trials: TreeTester) -> None:
        self._workspace = workspace
        self._trials = trials
        self._whole: Results | None = None
        self._too_slow = False

    async def subject(self) -> NamedTree:
        return NamedTree(await self._workspace.mirror.tree(self._workspace.base), "on base")

    async def whole(self) -> Results | None:
        """Return the full suite's results, or None if it times out. Raises NoResult."""
        if self._whole is None and not self._too_slow:
            self._whole = await self._load_or_run()
            self._too_slow = self._whole is None
        return self._whole

    async def within(
        self, scope: Scope, changed: Collection[str], modules: Collection[str]
    ) -> tuple[Scope, Results]:
        """Return `scope` and its results on base, narrowed to nearby tests if it times out."""
        base = await self.subject()
        if (whole := await self.whole()) is not None:
            suites = [suite.path for suite in self._workspace.recipe.suites]
            results = filter_to_suites(whole, scope.selection, suites)
            return scope, self._trials.remember(base, scope.selection, results)
        most = max(min(MOST_NEAREST, len(modules) // 2), 1)
        while True:
            scope = scope if scope.extent else nearest_tests(changed, modules, most)
            try:
                return scope, await self._trials.run(base, scope.selection)
            except NoResult as error:
                if not error.timed_out or most <= 1:
                    raise
                scope, most = Scope(), max(most // 4, 1)

    async def _load_or_run(self) -> Results | None:
        workspace, base = self._workspace, await self.subject()
        cache = workspace.run_context.cache
        inputs = (_FORMAT, workspace.snapshot, base.tree, workspace.recipe, workspace.missing)
        key = f"base {inputs}"
        kept = await cache.get(key) if workspace.from_cache else None
        if kept:
            return None if kept == _TOO_SLOW else _RESULTS.validate_json(kept)
        try:
            results = await self._trials.run(base)
        except NoResult as error:
            if not error.timed_out:
                raise
            await cache.put(key, _TOO_SLOW)
            return None
        if results.having("passed") and not workspace.disposable:
            await cache.put(key, _RESULTS.dump_json(results).decode())
        return results


def filter_to_suites(results: Results, packages: Selection, suites: Collection[str]) -> Results:
    """Filter results to the selected suites. A suite at the root excludes those nested in it."""
    if packages == EVERYTHING:
        return results

    def chosen(name: str) -> bool:
        return nearest(name.partition("::")[0], suites) in (packages.names or ())

    tests = (test for test in results.tests.values() if chosen(test.id))
    return Results.of(tests, (error for error in results.load_errors if chosen(error.id)))
