"""Grading a change by a task's hidden tests, in a fresh sandbox that no model has touched."""

import asyncio
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, Self

from bot.domain import Frozen
from bot.errors import ReprobotError
from bot.evaluation.tasks import Answers
from bot.evaluation.test_ids import ResultIndex, files_to_run, unplaced
from bot.git import BadChange
from bot.git.entries import records
from bot.languages.base.results import EVERYTHING, NoResult, Result, Results, Selection, TimeLimits
from bot.languages.detect import read_config
from bot.languages.runners import runners_for
from bot.proof.trials import NamedTree, TreeTester
from bot.run import Source
from bot.run.prepare import prepared
from bot.store import RunContext
from bot.text import listed
from bot.workspace import Workspace
from sandbox import Provider

_PYTHON = (None, "pytest", "unittest", "django")
_EXPECTED_TO_FAIL = "it is marked as expected to fail"
_LISTED = 3


class Grade(Frozen):
    status: Literal["resolved", "unresolved", "ungraded"]
    detail: str = ""


@dataclass(frozen=True)
class HiddenTestFailures:
    """The hidden tests that did not pass on one tree."""

    unfixed: tuple[str, ...]
    """The FAIL_TO_PASS tests that did not pass."""
    broken: tuple[str, ...]
    """The PASS_TO_PASS tests that neither passed nor were skipped."""
    unseen: tuple[str, ...] = ()
    """The `unfixed` tests that did not run, although every file loaded."""

    @classmethod
    def of(cls, answers: Answers, results: Results, sources: Mapping[str, bytes]) -> Self:
        named = ResultIndex(results, sources).tests_named
        unfixed = [n for n in answers.fail_to_pass if not _all_pass(named(n), or_skip=False)]
        broken = [n for n in answers.pass_to_pass if not _all_pass(named(n), or_skip=True)]
        unseen = [n for n in unfixed if all(test.status == "skipped" for test in named(n))]
        return cls(tuple(unfixed), tuple(broken), () if results.load_errors else tuple(unseen))

    @property
    def grade(self) -> Grade:
        lists = {"FAIL_TO_PASS": self.unfixed, "PASS_TO_PASS": self.broken}
        faults = [
            f"Not passed in {key}: {_list_few(names)}." for key, names in lists.items() if names
        ]
        return Grade(status="unresolved" if faults else "resolved", detail=" ".join(faults))


def why_unfit(base: HiddenTestFailures, reference: HiddenTestFailures | None) -> str:
    """Return why the hidden tests cannot detect a fix in our sandbox, or "" if they can."""
    if not base.unfixed:
        return "Every test in FAIL_TO_PASS passes here without any fix."
    if reference:
        fault = reference.grade.detail
        return fault and f"The task's own patch does not resolve it here. {fault}"
    if base.unseen:
        return f"In FAIL_TO_PASS, and not found or skipped here: {_list_few(base.unseen)}."
    if base.broken:
        return f"In PASS_TO_PASS, and not passing here before any change: {_list_few(base.broken)}."
    return ""


class Grader:
    """The grader of one task. Whether the task can be graded is decided once, for all samples."""

    def __init__(self, answers: Answers) -> None:
        self._answers = answers
        self._unfit = None if answers.fail_to_pass else "The task lists no test in FAIL_TO_PASS."
        self._validation_lock = asyncio.Lock()

    async def grade(self, patch: str, provider: Provider, source: Source, log: RunContext) -> Grade:
        """Grade a patch by the task's hidden tests. Raises SandboxError.

        `log` must not be a run's own, since the run's model is shown what is in its journal.
        """
        if self._unfit:
            return Grade(status="ungraded", detail=self._unfit)
        try:
            config = await read_config(source.mirror, source.trusted)
            preparing = prepared(provider, source, config, log, approved=None, needs_green=False)
            async with preparing as ready:
                return await self._grade(_HiddenTests(self._answers, ready.workspace), patch)
        except ReprobotError as error:
            return Grade(status="ungraded", detail=log.redact(str(error)))

    async def _grade(self, exam: "_HiddenTests", patch: str) -> Grade:
        async with self._validation_lock:
            if self._unfit is None:
                self._unfit = await self._validate_task(exam)
        if self._unfit:
            return Grade(status="ungraded", detail=self._unfit)
        if not patch:
            return Grade(status="unresolved", detail="No change was offered.")
        try:
            return (await exam.marks(patch, "with the change")).grade
        except (NoResult, BadChange) as error:
            # The tests gave a result without the change, so the change is to blame.
            return Grade(status="unresolved", detail=str(error))

    async def _validate_task(self, exam: "_HiddenTests") -> str:
        field, reference = "test_patch", None
        try:
            base = await exam.marks("", "without a fix")
            if self._answers.patch:
                field = "patch"
                reference = await exam.marks(self._answers.patch, "with the task's own patch")
        except BadChange as error:
            return f"The task's `{field}` does not apply to its base: {error}"
        except NoResult as error:
            return str(error)
        return why_unfit(base, reference)


class _HiddenTests:
    def __init__(self, answers: Answers, workspace: Workspace) -> None:
        self._answers = answers
        self._workspace = workspace
        runners = runners_for(workspace.recipe, workspace.redact)
        self._trials = TreeTester(workspace, runners, TimeLimits())

    async def marks(self, patch: str, name: str) -> HiddenTestFailures:
        """Run the hidden tests on `patch`. The test patch wins in any file that both change."""
        answers, mirror, base = self._answers, self._workspace.mirror, self._workspace.base
        with_tests = await mirror.with_patch(base, answers.test_patch.encode())
        hidden = {change.path: change.new for change in await mirror.changes(base, with_tests)}
        tree = await mirror.with_entries(await mirror.with_patch(base, patch.encode()), hidden)

        by_file = all(suite.runner in _PYTHON for suite in self._workspace.recipe.suites)
        sources = await self._files_of_tests(with_tests, hidden) if by_file else {}
        selection = Selection(frozenset(sources)) if sources else EVERYTHING
        results = await self._trials.run(NamedTree(tree, name), selection)
        return await asyncio.to_thread(HiddenTestFailures.of, answers, results, sources)

    async def _files_of_tests(self, tree: str, touched: Iterable[str]) -> dict[str, bytes]:
        mirror = self._workspace.mirror
        names = self._answers.fail_to_pass + self._answers.pass_to_pass
        entries = await mirror.files(tree)

        async def read(paths: Collection[str]) -> dict[str, bytes]:
            blobs = await mirror.blobs(entries[path].sha for path in paths)
            return {path: blobs.get(entries[path].sha, b"") for path in paths}

        sources = await read(files_to_run(names, touched, entries))
        if sought := unplaced(names, sources.values()):
            search = ("grep", "-l", "-z", "-w", "-F", "-f", "-", tree, "--", "*.py")
            found = await mirror.git.attempt(*search, stdin="\n".join(sought).encode())
            sources |= await read([each.partition(":")[2] for each in records(found.output)])
        return sources


def _all_pass(tests: Sequence[Result], *, or_skip: bool) -> bool:
    """Check that there are tests and all pass. As in the official harness, an xfail is a pass."""
    return bool(tests) and all(
        test.status == "passed"
        or (test.status == "skipped" and (or_skip or test.message == _EXPECTED_TO_FAIL))
        for test in tests
    )


def _list_few(names: Sequence[str]) -> str:
    return listed([f"`{name}`" for name in names], _LISTED)
