"""The baseline of a proof: the tests to run for a change, with their results on base.

The results are cached between runs, since they are the same for every issue on a commit.
"""

import posixpath
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from pydantic import TypeAdapter

from bot.git.edits import Edit
from bot.languages.base.paths import folders_of, nearest
from bot.languages.base.results import EVERYTHING, LoadError, NoResult, Results, Selection
from bot.proof.running.trials import NamedTree, TreeTester
from bot.text import decode
from bot.workspace import Workspace

MOST_NEAREST = 40
_FORMAT = 2
"""The cache's format version. Raise it when an adapter changes test ids or statuses."""
_TOO_SLOW = "too slow"
_RESULTS = TypeAdapter(Results)
_NOISE = frozenset({"test", "tests", "spec", "specs", "src", "lib", "index", "init", "main"})


@dataclass(frozen=True)
class Scope:
    selection: Selection = EVERYTHING
    extent: str = ""
    """A sentence for the reviewer on which tests ran. Empty if all did."""


class Baseline:
    """The results on one workspace's base, from the cache or else from a run."""

    def __init__(self, workspace: Workspace, trials: TreeTester) -> None:
        self._workspace = workspace
        self._trials = trials
        self._whole: Results | None = None
        self._too_slow = False
        self._failure: NoResult | None = None

    async def subject(self) -> NamedTree:
        return NamedTree(await self._workspace.mirror.tree(self._workspace.base), "on base")

    async def whole(self) -> Results | None:
        """Return the full suite's results, or None if it times out. Raises NoResult."""
        if self._failure:
            raise self._failure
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
        base = await self.subject()
        workspace = await self._trials.workspace_for(base.tree)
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
                self._failure = error
                raise
            if workspace.shares_results:
                await cache.put(key, _TOO_SLOW)
            return None
        if results.having("passed") and workspace.shares_results and not workspace.disposable:
            await cache.put(key, _RESULTS.dump_json(results).decode())
        return results


def may_supply(edits: Sequence[Edit], error: LoadError) -> bool:
    """Check whether a load error is for a missing name that the edits have to do with."""
    quoted = " ".join(re.findall(r"""['"`]([^\s'"`]+)['"`]""", error.message))
    wanted = set(re.findall(r"\w+", quoted or error.message))
    lines = (edit.removed(hunk) + edit.added(hunk) for edit in edits for hunk in edit.hunks)
    text = " ".join([*(edit.path for edit in edits), *map(decode, lines)])
    return error.cause == "missing_name" and not wanted.isdisjoint(re.findall(r"\w+", text))


def filter_to_suites(results: Results, packages: Selection, suites: Collection[str]) -> Results:
    """Filter results to the selected suites. A suite at the root excludes those nested in it."""
    if packages == EVERYTHING:
        return results

    def chosen(name: str) -> bool:
        return nearest(name.partition("::")[0], suites) in (packages.names or ())

    tests = (test for test in results.tests.values() if chosen(test.id))
    return Results.of(tests, (error for error in results.load_errors if chosen(error.id)))


def affected_packages(
    changed: Collection[str], packages: Mapping[str, Sequence[str]], suites: Collection[str]
) -> Scope:
    """Select the suites of the changed packages and of all their transitive dependents."""
    owners = {next((f for f in reversed(folders_of(p)) if f in packages), None) for p in changed}
    if not owners or None in owners or not set(suites) <= packages.keys():
        return Scope()  # a file outside every package, or a suite at the root, can concern any
    affected = {owner for owner in owners if owner}
    while more := {name for name, needs in packages.items() if affected & {*needs}} - affected:
        affected |= more
    chosen = affected.intersection(suites)
    if not chosen or chosen == set(suites):
        return Scope()
    extent = (
        f"The tests of {len(chosen)} of {len(set(suites))} packages were run: those that changed, "
        "and those that declare a dependency on them."
    )
    return Scope(Selection(frozenset(chosen)), extent)


def nearest_tests(changed: Collection[str], modules: Collection[str], most: int) -> Scope:
    """Select the changed test files, and up to `most` others with the most similar paths."""
    words = {word for path in changed for word in path_words(posixpath.basename(path))}
    around = {word for path in changed for word in path_words(path)}
    folders = {posixpath.dirname(path) for path in changed}

    def distance(module: str) -> tuple[int, int, bool, str]:
        named_alike = len(words & path_words(posixpath.basename(module)))
        elsewhere = posixpath.dirname(module) not in folders
        return -named_alike, -len(around & path_words(module)), elsewhere, module

    others = sorted(set(modules) - set(changed), key=distance)[:most]
    chosen = {*others, *(path for path in changed if path in modules)}
    extent = (
        f"The whole suite is too slow for its time limit, so only the {len(chosen)} of "
        f"{len(set(modules))} files of tests nearest the change were run."
    )
    return Scope(Selection(frozenset(chosen)), extent)


def path_words(path: str) -> set[str]:
    """Return the words of a path, without its suffix and those that any path may have."""
    stem = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", posixpath.splitext(path)[0])
    return set(re.findall(r"[a-z0-9]+", stem.lower())) - _NOISE
