"""Running a task's hidden tests, each time in a fresh sandbox that no model has touched."""

import asyncio
from collections.abc import Collection, Iterable

from bot.errors import ReprobotError
from bot.evaluation.marks import Grade, Marks, why_unfit
from bot.evaluation.spelling import files_to_run, unplaced
from bot.evaluation.tasks import Answers
from bot.proof.results import EVERYTHING, Limits, NoResult, Selection
from bot.proof.runners import runners_for
from bot.proof.trials import Subject, Trials
from bot.run import Source
from bot.run.prepare import prepared
from bot.store import Journal
from bot.workspace import BadChange, Workspace, read_config
from bot.workspace.entries import records
from sandbox import Provider

_PYTHON = (None, "pytest", "unittest", "django")


class Grader:
    """For one task. Whether it can be graded is settled once, without regard to any sample."""

    def __init__(self, answers: Answers) -> None:
        self._answers = answers
        self._unfit = None if answers.fail_to_pass else "The task lists no test in FAIL_TO_PASS."
        self._settling = asyncio.Lock()

    async def grade(self, patch: str, provider: Provider, source: Source, log: Journal) -> Grade:
        """`log` must not be a run's journal, which its model is told of. Raises SandboxError."""
        if self._unfit:
            return Grade(status="ungraded", detail=self._unfit)
        try:
            config = await read_config(source.mirror, source.trusted)
            preparing = prepared(provider, source, config, log, approved=None, needs_green=False)
            async with preparing as ready:
                return await self._grade(_Exam(self._answers, ready.workspace), patch)
        except ReprobotError as error:
            return Grade(status="ungraded", detail=log.redact(str(error)))

    async def _grade(self, exam: "_Exam", patch: str) -> Grade:
        async with self._settling:
            if self._unfit is None:
                self._unfit = await self._try_out(exam)
        if self._unfit:
            return Grade(status="ungraded", detail=self._unfit)
        if not patch:
            return Grade(status="unresolved", detail="No change was offered.")
        try:
            return (await exam.marks(patch, "with the change")).grade
        except (NoResult, BadChange) as error:
            # They gave a result without it, so the change is to blame.
            return Grade(status="unresolved", detail=str(error))

    async def _try_out(self, exam: "_Exam") -> str:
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


class _Exam:
    def __init__(self, answers: Answers, workspace: Workspace) -> None:
        self._answers = answers
        self._workspace = workspace
        runners = runners_for(workspace.recipe, workspace.journal.redact)
        self._trials = Trials(workspace, runners, Limits())

    async def marks(self, patch: str, name: str) -> Marks:
        """The test patch's version of a file replaces whatever `patch` made of it."""
        answers, mirror, base = self._answers, self._workspace.mirror, self._workspace.base
        with_tests = await mirror.with_patch(base, answers.test_patch.encode())
        hidden = {change.path: change.new for change in await mirror.changes(base, with_tests)}
        tree = await mirror.with_entries(await mirror.with_patch(base, patch.encode()), hidden)

        by_file = all(suite.runner in _PYTHON for suite in self._workspace.recipe.suites)
        sources = await self._files_of_tests(with_tests, hidden) if by_file else {}
        selection = Selection(frozenset(sources)) if sources else EVERYTHING
        results = await self._trials.run(Subject(tree, name), selection)
        return await asyncio.to_thread(Marks.of, answers, results, sources)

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
