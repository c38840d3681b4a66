"""One sample of one task: its unattended run, its patch and its grade."""

import asyncio
import secrets
from dataclasses import dataclass, replace
from pathlib import Path

from bot.agent.budget import RunLimits
from bot.domain import Outcome, Post, Reason, Task, Work
from bot.domain.events import MaintainerMessage
from bot.domain.run_view import RunView
from bot.errors import ReprobotError, UsageError
from bot.evaluation.grading import Grade, Grader
from bot.evaluation.results import FurtherAttempts, SampleResult
from bot.evaluation.tasks import Instance, Origin, digest
from bot.git import Access, Mirror
from bot.redaction import Redactor
from bot.run import RunServices, Source, run_task
from bot.run.attempts import stop_waiting
from bot.run.outcome import reason_for
from bot.store import Database, Journal, RunContext
from bot.text import printable
from prompts import render
from sandbox import SandboxError

MOST_REBUFFS = 3
_EPSILON = 1e-9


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
        attempts = filter(None, self._attempts)  # without them, the name is as it was released
        name = digest(*self.key, self._problem, self.setup.services.model.name, *attempts)
        return await Journal.open(self.storage.database, f"eval-{name}")

    def is_settled_by(self, record: SampleResult) -> bool:
        """Check whether a stored result is final, so that the sample needs no new grade.

        Raises UsageError if the result is for another model, problem or number of attempts.
        """
        model = self.setup.services.model.name
        differences = {
            f"{record.model}, not {model}": record.model != model,
            "another base_commit or problem_statement": record.problem != self._problem,
            "another --attempts or REPROBOT_ATTEMPT_MODEL": self._attempts
            != (record.attempts_allowed, record.attempt_model),
        }
        if what := next((what for what, differs in differences.items() if differs), None):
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
        journal = run_context.journal
        outcome = await _run_unattended(setup.task, source, setup.services, run_context)
        if outcome.reason and is_outage(outcome):
            return outcome.reason
        patch = await _offered_patch(outcome, source.mirror)
        grade, further = await self._grade(patch, source, journal), None
        if first := journal.view.attempts.first:
            alone = await _offered_patch(first, source.mirror)
            last = journal.view.attempts.last
            further = FurtherAttempts(
                count=outcome.attempts - 1,
                cost_usd=outcome.cost_usd - first.cost_usd,
                first_outcome=first.kind,
                first_grade=grade if alone == patch else await self._grade(alone, source, journal),
                outage=last.reason if last and is_outage(last) else None,
            )
        attempts_allowed, attempt_model = self._attempts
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
            attempts_allowed=attempts_allowed,
            attempt_model=attempt_model,
            further_attempts=further,
        )

    async def _grade(self, patch: str, source: Source, journal: Journal) -> Grade | None:
        setup, database = self.setup, self.storage.database
        if not setup.instance.answers.has_tests:
            return None
        if cause := never_began(journal.view):
            return Grade(status="ungraded", detail=cause.detail)
        name = f"{journal.run_id}-grade-{secrets.token_hex(4)}"
        log = RunContext(database, Journal(database, name), self.storage.redact)
        return await setup.grader.grade(patch, setup.services.provider, source, log)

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
    def _attempts(self) -> tuple[int | None, str]:
        """The number of attempts that the evaluation sets, and the model for the further ones."""
        allowed, stronger = self.setup.services.attempts, self.setup.services.stronger
        return allowed, stronger.name if stronger and allowed and allowed > 1 else ""

    @property
    def _answers(self) -> str:
        return digest(self.setup.instance.answers.model_dump())


async def _offered_patch(outcome: Outcome, mirror: Mirror) -> str:
    """Return the patch that would become a pull request, or "" if there is none."""
    return await as_text(outcome.work, mirror) if outcome.work and outcome.offers_change else ""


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


async def _run_unattended(
    task: Task, source: Source, services: RunServices, run_context: RunContext
) -> Outcome:
    """Run a task until it ends or hits an outage. A finished run is not run again."""
    journal = run_context.journal
    while not final_outcome(journal.view, services.limits):
        if message := answer(journal.view, services.limits):
            await journal.append(message)
        left = replace(services, limits=limits_left(journal.view, services.limits))
        if is_outage(await run_task(task, source, left, run_context)):
            break
    return await stop_waiting(journal)


def is_outage(outcome: Outcome | None) -> bool:
    """Check whether the model, sandbox or git failed, in which case the run is resumed later.

    Such a failure says nothing about the agent.
    """
    reason = outcome.reason if outcome and outcome.kind == "failed" else None
    return reason is not None and reason.traits.is_outage


def final_outcome(view: RunView, limits: RunLimits) -> Outcome | None:
    outcome = view.just_ended
    return None if is_outage(outcome) or answer(view, limits) else outcome


def answer(view: RunView, limits: RunLimits) -> MaintainerMessage | None:
    """Return the automatic reply to a waiting run, or None if the run is to end there."""
    outcome = view.just_ended
    reason = outcome.reason if outcome and outcome.kind == "waiting" else None
    if not reason or limits.reached(view.spend):
        return None
    key = f"answer-{len(view.events)}"
    # A dependency is installed from the network, and could be a later release with the fix in it.
    if reason.asks_approval and reason.code != "approve_dependency":
        return MaintainerMessage(key=key, approval=reason)
    if sum(not message.approval for message in view.messages) >= MOST_REBUFFS:
        return None
    text = render("unattended", wants_dependency=reason.asks_approval)
    return MaintainerMessage(key=key, posts=(Post(author="operator", role="writer", text=text),))


def limits_left(view: RunView, limits: RunLimits) -> RunLimits:
    """Return the limits minus what was spent up to the run's last end.

    A run's limits reset after each end, and a sample must not gain by asking questions.
    """
    spent = view.until_last_end.spend
    return replace(
        limits,
        usd=max(limits.usd - spent.usd, _EPSILON),
        minutes=max(limits.minutes - spent.minutes, _EPSILON),
        turns=max(limits.turns - spent.turns, 1),
    )


def never_began(view: RunView) -> Reason | None:
    """Return why the run failed before the model saw the task, which is not the model's fault."""
    outcome = view.just_ended
    began = view.replies("task")
    return outcome.reason if outcome and outcome.kind == "failed" and not began else None
