"""Grading a change by a task's hidden tests, in a fresh sandbox that no model has touched."""

import ast
import asyncio
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, Self

from bot.domain import Frozen
from bot.errors import ReprobotError
from bot.evaluation.tasks import Answers
from bot.git import BadChange
from bot.git.entries import records
from bot.languages.base.results import EVERYTHING, NoResult, Result, Results, Selection, TimeLimits
from bot.languages.detect import read_config
from bot.languages.python import syntax
from bot.languages.runners import runners_for
from bot.proof.running.trials import NamedTree, TreeTester
from bot.run import Source
from bot.run.prepare import prepared
from bot.store import RunContext
from bot.text import listed
from bot.workspace import Workspace
from sandbox import Provider

_PYTHON = (None, "pytest", "unittest", "django")
_EXPECTED_TO_FAIL = "it is marked as expected to fail"
_LISTED = 3
_DJANGO = re.compile(r"(\w+) \(([\w.]+?)\.(\w+?)(?:\.\1)?\)")
_PATH_PARAMETER = re.compile(r"\[/(?!/)[^*]*/([^/*]*)\]$")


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
        if sought := _unplaced(names, sources.values()):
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


def files_to_run(
    names: Iterable[str], touched: Iterable[str], paths: Collection[str]
) -> frozenset[str]:
    """Return the Python files in `paths` that the test patch touches or the test names point to."""
    files, endings = set(touched), set[str]()
    for name in names:
        files.add(name.partition("::")[0])
        if found := _DJANGO.fullmatch(name):
            stem = found[2].replace(".", "/")
            endings |= {f"/{stem}.py", f"/{stem}/__init__.py"}
    ends = tuple(endings)
    chosen = (path for path in paths if path in files or f"/{path}".endswith(ends))
    return frozenset(path for path in chosen if path.endswith(".py"))


def _unplaced(names: Iterable[str], sources: Collection[bytes]) -> list[str]:
    """Return the bare test names and docstrings that are in none of `sources`, to search for."""
    loose = (name for name in names if "::" not in name and not _DJANGO.fullmatch(name))
    return [name for name in loose if not any(name.encode() in each for each in sources)]


class ResultIndex:
    """An index of test results by each name that SWE-bench may have taken from a runner's log.

    pytest   tests/test_a.py::Sums::test_add[1-2], which some data sets cut at the first space
    Django   test_add (sums.tests.Sums), or else the first line of the test's docstring
    sympy    test_add
    """

    def __init__(self, results: Results, sources: Mapping[str, bytes]) -> None:
        """Index the results. `sources` are the test files, which are read for their docstrings."""
        self._tests = results.tests
        self._known: dict[str, list[Result]] = defaultdict(list)
        for test in results.tests.values():
            for alias in set(_aliases(test.id)):
                self._known[alias].append(test)
        for path, source in sources.items():
            for line, owner, method in _docstrings(source):
                own = results.tests.get(f"{path}::{owner}::{method}")
                heirs = self._known.get(method, [])
                near = [test for test in heirs if test.file == path]
                self._known[line] += [own] if own else near or heirs

    def tests_named(self, name: str) -> list[Result]:
        """Return the results that match a name: more than one if the name is ambiguous."""
        if name in self._tests:
            return [self._tests[name]]
        if found := _DJANGO.fullmatch(name):
            method, module, owner = found.groups()
            stem = "/" + module.replace(".", "/")
            ends = (f"{stem}.py::{owner}::{method}", f"{stem}/__init__.py::{owner}::{method}")
            return [test for test in self._known.get(method, ()) if f"/{test.id}".endswith(ends)]
        if name not in self._known and name.count("[") > name.count("]"):
            return [test for test in self._tests.values() if test.id.startswith(name)]
        return self._known.get(name, [])


def _aliases(test_id: str) -> Iterator[str]:
    function, bracket, parameters = test_id.partition("[")
    yield function.rpartition("::")[2] + bracket + parameters
    yield test_id.partition(" ")[0]
    yield _PATH_PARAMETER.sub(r"[/\1]", test_id)


def _docstrings(source: bytes) -> Iterator[tuple[str, str, str]]:
    module = syntax.parse(source)
    classes = (n for n in ast.walk(module) if isinstance(n, ast.ClassDef)) if module else ()
    for owner in classes:
        for method in owner.body:
            if isinstance(method, ast.FunctionDef | ast.AsyncFunctionDef) and (
                text := ast.get_docstring(method)
            ):
                yield text.partition("\n")[0].strip(), owner.name, method.name
