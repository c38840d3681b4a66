"""Running today's tests on earlier commits, to confirm when a bug came or that it has gone."""

from collections.abc import Sequence

from bot.domain import Reproducer
from bot.git import GitError
from bot.languages.base.results import NoResult, Results, Selection, TimeLimits, is_under
from bot.languages.runners import runners_for
from bot.proof import wording
from bot.proof.running.trials import NamedTree, TreeTester
from bot.proof.split import Split
from bot.workspace import Workspace


class Unconfirmed(Exception):
    """The tests do not behave on a commit as was claimed. The message says what was seen."""


class EarlierCommits:
    """Runs a change's tests on commits in the snapshot's history, with base's dependencies."""

    def __init__(self, workspace: Workspace, split: Split, named: Sequence[str]) -> None:
        self._workspace = workspace
        self._mirror = workspace.mirror
        self._split = split
        self._selection = Selection(frozenset([*split.modules, *named]))
        self._named = named
        runners = runners_for(workspace.recipe, workspace.redact)
        self._trials = TreeTester(workspace, runners, TimeLimits())

    async def confirm_first_bad(self, rev: str, tests: Sequence[str]) -> str:
        """Return the commit, if these tests fail there and pass on each of its parents."""
        commit = await self._resolve(rev)
        parents = (await self._mirror.git("rev-parse", f"{commit}^@")).text.split()
        if not parents or commit in self._workspace.history.shallow:
            raise Unconfirmed(f"{rev} has no parent in this clone's history.")
        _require(await self._run_at(commit, tests), tests, "failed", f"at {rev}")
        for parent in parents:
            results = await self._run_at(parent, tests)
            _require(results, tests, "passed", f"on its parent {parent[:12]}")
        return commit

    async def confirm_fixed_since(self, release: str) -> tuple[Reproducer, ...]:
        """Return the new or named tests that fail at the release, if they pass on base."""
        commit = await self._resolve(release)
        now = await self._run(self._split.test_tree, "without the fix", self._selection)
        old = await self._run(self._workspace.base, "on base", self._selection)
        tests = [
            test
            for test in now.tests
            if test not in old.tests or any(is_under(test, name) for name in self._named)
        ]
        if not tests:
            raise Unconfirmed("No new test ran, and no existing test is named.")
        _require(now, tests, "passed", "on the current code")
        then = await self._run_at(commit, tests)
        failed = [test for test in tests if then.status(test) == "failed"]
        _require(then, failed or tests, "failed", f"at {release}")
        return tuple(Reproducer(id=test, failure=then.tests[test].message) for test in failed)

    async def _resolve(self, rev: str) -> str:
        try:
            commit = await self._mirror.commit_id(rev)
        except GitError:
            commit = ""
        if commit not in self._workspace.history.commits:
            raise Unconfirmed(f"{rev} is not a commit or tag in this clone's history.")
        return commit

    async def _run_at(self, commit: str, tests: Sequence[str]) -> Results:
        """Run the tests on a commit, with their files and the changed test files copied over."""
        now = await self._run(self._split.test_tree, "without the fix", self._selection)
        paths = {*self._split.tests, *(now.tests[t].file for t in tests if t in now.tests)}
        files = await self._mirror.files(self._split.test_tree)
        tree = await self._mirror.with_entries(commit, {p: files[p] for p in paths if p in files})
        return await self._run(tree, f"at {commit[:12]}", Selection(frozenset(tests)))

    async def _run(self, rev: str, name: str, selection: Selection) -> Results:
        try:
            return await self._trials.run(NamedTree(await self._mirror.tree(rev), name), selection)
        except NoResult as error:
            raise Unconfirmed(str(error)) from None


def _require(results: Results, tests: Sequence[str], status: str, where: str) -> None:
    if others := [test for test in tests if results.status(test) != status]:
        seen = (wording.describe_outcome(test, results) for test in others)
        raise Unconfirmed(wording.listing(f"The tests should have {status} {where}.", seen))
