"""One sample of one task: its run, its patch and its grade."""

import asyncio
import secrets
from dataclasses import dataclass
from pathlib import Path

from bot.domain import Reason, Task, Work
from bot.errors import ReprobotError, UsageError
from bot.evaluation.grading import Grade, Grader
from bot.evaluation.results import SampleResult
from bot.evaluation.tasks import Instance, Origin, digest
from bot.evaluation.unattended import is_outage, never_began, run_unattended
from bot.git import Access, Mirror
from bot.redaction import Redactor
from bot.run import RunServices, Source
from bot.run.outcome import reason_for
from bot.store import Database, Journal, RunContext
from bot.text import printable
from sandbox import SandboxError


@dataclass(frozen=True)
class TaskSetup:
    """A task, with what its samples share."""

    instance: Instance
    task: Task
    origin: Origin
    access: Access
    services: RunServices
    grader: Grader


@dataclass(frozen=True)
class Storage:
    database: Database
    redact: Redactor
    mirrors: Path
    cache_bytes: int


@dataclass(frozen=True)
class Sample:
    setup: TaskSetup
    number: int
    storage: Storage

    @property
    def key(self) -> tuple[str, int]:
        return self.setup.instance.id, self.number

    async def journal(self) -> Journal:
        name = digest(*self.key, self._problem, self.setup.services.model.name)
        return await Journal.open(self.storage.database, f"eval-{name}")

    def is_settled_by(self, record: SampleResult) -> bool:
        """Check whether a stored result is final, so that the sample needs no new grade.

        Raises UsageError if the result is for another model or problem.
        """
        model = self.setup.services.model.name
        if (record.model, record.problem) != (model, self._problem):
            what = f"{record.model}, not {model}"
            what = what if record.model != model else "another base_commit or problem_statement"
            raise UsageError(
                f"The results so far have {printable(record.instance_id)} with {what}. "
                "Name a new folder with --out."
            )
        is_ungraded = record.grade and record.grade.status == "ungraded"
        return record.answers == self._answers and not is_ungraded

    async def finish(self, journal: Journal) -> SampleResult | Reason:
        """Run and grade the sample. Return its result, or why it cannot be finished for now."""
        run_context = RunContext(self.storage.database, journal, self.storage.redact)
        try:
            return await self._finish(run_context)
        except (ReprobotError, SandboxError) as error:
            return reason_for(error, run_context.redact)

    async def _finish(self, run_context: RunContext) -> SampleResult | Reason:
        setup, source = self.setup, await self._source()
        database, journal = self.storage.database, run_context.journal
        outcome = await run_unattended(setup.task, source, setup.services, run_context)
        if outcome.reason and is_outage(outcome):
            return outcome.reason
        work = outcome.work if outcome.offers_change else None
        patch = await as_text(work, source.mirror) if work else ""
        grade = None
        if setup.instance.answers.has_tests and (cause := never_began(journal.view)):
            grade = Grade(status="ungraded", detail=cause.detail)
        elif setup.instance.answers.has_tests:
            name = f"{journal.run_id}-grade-{secrets.token_hex(4)}"
            log = RunContext(database, Journal(database, name), run_context.redact)
            grade = await setup.grader.grade(patch, setup.services.provider, source, log)
        return SampleResult(
            instance_id=setup.instance.id,
            sample=self.number,
            model=setup.services.model.name,
            problem=self._problem,
            answers=self._answers,
            outcome=outcome.kind,
            reason=outcome.reason,
            cost_usd=outcome.cost_usd,
            turns=journal.view.spend.turns,
            seconds=outcome.seconds,
            grade=grade,
            patch=patch,
        )

    async def _source(self) -> Source:
        setup, storage = self.setup, self.storage
        name = f"eval-{digest(setup.origin.remote.url)}"
        mirror = await Mirror.open(storage.mirrors / f"{name}.git")
        base = await mirror.fetch(setup.origin.remote, setup.instance.problem.base_commit)
        # Each base has its own snapshots. What was built at a later commit could hold the fix.
        own = f"{name}-{base}"
        return Source(own, mirror, base, base, access=setup.access, cache_bytes=storage.cache_bytes)

    @property
    def _problem(self) -> str:
        problem = self.setup.instance.problem
        return digest(problem.base_commit, problem.problem_statement)

    @property
    def _answers(self) -> str:
        return digest(self.setup.instance.answers.model_dump())


async def as_text(work: Work, mirror: Mirror) -> str:
    """Return the work's patch as text for JSON. One that is not UTF-8 becomes a binary patch."""
    try:
        return work.whole.decode()
    except UnicodeDecodeError:
        tree = await mirror.with_patch(work.base, work.whole)
    with mirror.scratch() as folder:
        attributes = Path(folder) / "attributes"
        await asyncio.to_thread(attributes.write_text, "* binary\n")
        setting = f"core.attributesFile={attributes}"
        done = await mirror.git("-c", setting, "diff-tree", "-r", "--binary", work.base, tree)
    return done.output.decode()
