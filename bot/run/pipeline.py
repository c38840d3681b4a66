"""One run, from preparing the repository to its outcome."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

import structlog

from bot.agent.budget import RunLimits
from bot.agent.conventions import Conventions, read_conventions
from bot.agent.guidance import Guidance
from bot.agent.loop import nothing
from bot.agent.models.base import Model
from bot.agent.review import recheck
from bot.agent.tool_context import ToolContext
from bot.agent.working_copy import WorkingCopy
from bot.checks import Inspector, secrets
from bot.codemap.embeddings import Embedder
from bot.config import Config
from bot.domain import Claim, Ending, Outcome, Reason, Task, Work
from bot.domain.events import Began, Proved, StageBegan
from bot.domain.terms import terms_for
from bot.errors import ReprobotError, is_transient
from bot.git import BadChange, MirrorDamaged
from bot.languages.detect import read_config
from bot.pages import PageFetcher
from bot.proof import BrokenBase, Prover
from bot.run.attempts import end_of, next_attempt, wants_another
from bot.run.converse import Listen, converse
from bot.run.documentation import Documentation
from bot.run.outcome import conclude, gets_proof, reason_for, refusal_of, wants_proof
from bot.run.prepare import Prepared, Source, prepared
from bot.run.recipe import RecipeSearch
from bot.run.start import Start, start_of
from bot.store import Journal, JournalConflict, RunContext
from bot.workspace import NoRecipe, SetupFailed, Workspace
from bot.workspace.workspace import SetupOutOfMemory
from sandbox import Provider, SandboxError, SandboxLost

_Result = tuple[Ending, Work | None]

RESTARTS = 5

log = structlog.get_logger()


@dataclass(frozen=True)
class RunServices:
    """The sandbox provider, models and limits that the operator configures for every run."""

    provider: Provider
    model: Model
    limits: RunLimits
    embedder: Embedder | None = None
    reviewer: Model | None = None
    """The model that reviews a change, if not the one that made it."""
    stronger: Model | None = None
    """The model for each attempt after the first, if not the same."""
    attempts: int | None = None
    """How many attempts a run may make, in place of the number in the repository's config."""
    pages: PageFetcher | None = None
    """What fetches documentation pages. Without it, none is fetched."""


async def run_task(
    task: Task,
    source: Source,
    services: RunServices,
    run_context: RunContext,
    listen: Listen = nothing,
) -> Outcome:
    """Run the task and return its outcome. An error becomes a failed outcome.

    A transient error is raised instead if the limits say that the run will be resumed.
    """
    journal = run_context.journal
    await journal.append(Began())
    work, template = None, ""
    try:
        config = await read_config(source.mirror, source.trusted)
        conventions = await read_conventions(source.mirror, source.trusted)
        template = conventions.template

        async def work_on_task() -> _Result:
            start = await start_of(task, source)
            run = _Run(task, source, start, services, config, conventions, run_context, listen)
            return await run.make_attempts()

        ending, work = await _with_restarts(work_on_task, journal)
    except JournalConflict:
        raise
    except Exception as error:
        # A sandbox that is lost this often is probably being killed by the run itself.
        if services.limits.resumable and is_transient(error) and not isinstance(error, SandboxLost):
            raise
        if not isinstance(error, ReprobotError | SandboxError):
            log.exception("run crashed")
        ending = Ending(reason=reason_for(error, run_context.redact))
    outcome = conclude(task, ending, work, journal.view, template)
    await journal.append(ended := end_of(outcome, journal.view))
    return ended.outcome


async def _with_restarts(work: Callable[[], Awaitable[_Result]], journal: Journal) -> _Result:
    """Retry after a lost sandbox or a damaged mirror. Each retry resumes from the journal."""
    for _ in range(RESTARTS):
        try:
            return await work()
        except (SandboxLost, MirrorDamaged) as error:
            event = "sandbox lost" if isinstance(error, SandboxLost) else "mirror damaged"
            log.warning(event, error=str(error))
            await journal.append(Began())
    return await work()


@dataclass(frozen=True)
class _Run:
    task: Task
    source: Source
    start: Start
    services: RunServices
    config: Config
    conventions: Conventions
    run_context: RunContext
    listen: Listen

    @property
    def journal(self) -> Journal:
        return self.run_context.journal

    @property
    def limits(self) -> RunLimits:
        return self.services.limits.lowered_by(self.config.budget)

    async def make_attempts(self) -> _Result:
        """Make attempts until none is wanted, and return the last one's result."""
        view, allowed = self.journal.view, self.services.attempts or self.config.attempts
        if not self.start.needs_model(self.task):
            allowed = 1
        while True:
            ending, work = await self._with_any_recipe()
            outcome = conclude(self.task, ending, work, view, self.conventions.template)
            if not wants_another(outcome, view, allowed, self.limits):
                return ending, work
            began = await next_attempt(outcome, view, self.source.mirror, self.start.commit)
            await self.journal.append(began)

    async def _with_any_recipe(self) -> _Result:
        """Run the task. If set-up fails, have a model find a recipe and try once more."""
        try:
            return await self._prepare_and_work()
        except SetupOutOfMemory:  # another recipe would have no more memory
            raise
        except (NoRecipe, SetupFailed, BrokenBase) as failure:
            # The maintainers' recipe is theirs to fix. Once a model has seen the task, the failure
            # could carry its text to a sandbox with an open network.
            seen = self.journal.view.has_shown_task
            if self.config.has_recipe or seen or self.task.has_pull_request or self.task.other_pull:
                raise
            provider = self.services.provider
            search = RecipeSearch(provider, self.source, self.config, self.run_context)
            if reason := await search.run(self.services.model, self.limits, failure):
                return Ending(reason=reason), None
        return await self._prepare_and_work()

    async def _prepare_and_work(self) -> _Result:
        source, start = self.source, self.start
        async with prepared(
            self.services.provider,
            source,
            self.config,
            self.run_context,
            approved=await self._approved_tree(),
        ) as ready:
            is_later = self._starts_past_base
            at_start = await ready.workspace.at(start.commit) if is_later else ready.workspace
            # A revision is also proved against the commit before it. A first run needs one prover.
            round_prover = ready.prover.at(at_start) if is_later else ready.prover
            if start.needs_model(self.task):
                ending, tree = await self._with_model(ready, at_start, round_prover)
            else:
                tree = await source.mirror.tree(start.commit)
                ending = Ending(tree=tree)
            if self.task.goal == "reproduce":
                return ending, None
            work = await self._as_work(tree, round_prover, ready.inspector)
            if gets_proof(self.task, ending, work, self.journal.view):
                if forbidden := await ready.inspector.forbidden(tree, self._last_commit_before_run):
                    return Ending(reason=refusal_of(forbidden)), None
                await self._prove_if_new(ready, tree, ending.claim)
        return ending.model_copy(update={"applied": start.applied}), work

    @property
    def _starts_past_base(self) -> bool:
        return bool(self.source.head) or self.start.commit != self.source.base

    @property
    def _last_commit_before_run(self) -> str:
        return self.start.commit if self.start.merged else self.source.head or self.source.base

    async def _with_model(
        self, ready: Prepared, at_start: Workspace, round_prover: Prover
    ) -> tuple[Ending, str]:
        source, model, embedder = self.source, self.services.model, self.services.embedder
        if self.journal.view.attempts.current > 1:
            model = self.services.stronger or model
        guidance = await Guidance.read(source.mirror, source.trusted, self.config.instructions)
        fetcher, origin = self.services.pages, source.access.origin
        documentation = Documentation(fetcher, self.run_context, self.task, origin)

        async def listen() -> None:
            await self.listen()
            await documentation.fetch_new(self.config.docs)

        async with WorkingCopy.open(at_start, await self._earlier_test()) as working_copy:
            context = ToolContext(
                task=self.task,
                workspace=ready.workspace,
                pr_prover=ready.prover,
                start=self.start.commit,
                round_prover=round_prover,
                conflicts=self.start.conflicts,
                working_copy=working_copy,
                approve=self.config.approve,
                limits=self.limits,
                conventions=self.conventions,
                guidance=guidance,
                inspector=ready.inspector,
                last_commit_before_run=self._last_commit_before_run,
            )
            reviewer = (self.services.reviewer or model) if self.config.review else None
            ending = await converse(context, self.start, model, embedder, listen, reviewer)
            tree = ending.tree or (await working_copy.capture()).tree
        if not ending.tree and wants_proof(self.task, ending, self.journal.view):
            ending = await _enforce_approvals(context, ending, tree)
        return ending, tree

    async def _earlier_test(self) -> bytes:
        """Return the patch of the test that a fix goes on from, unless it no longer applies."""
        if not self.task.earlier_test or self.task.goal != "fix":
            return b""
        patch = self.task.earlier_test.reproduction.patch
        try:
            await self.source.mirror.with_patch(self.start.commit, patch)
        except BadChange:
            return b""
        return patch

    async def _approved_tree(self) -> str | None:
        """Return the tree whose dependencies may be installed. The branch's count as approved."""
        approved = self.journal.view.work_with_approved_dependencies
        mirror, start = self.source.mirror, self.start.commit
        if approved:
            tree = await mirror.with_patch(start, approved.patch)
            return await mirror.with_entries(tree, dict.fromkeys(approved.unnamed))  # never shown
        return await mirror.tree(start) if self._starts_past_base else None

    async def _prove_if_new(self, ready: Prepared, tree: str, claim: Claim | None) -> None:
        """Prove the tree unless it has a checked proof, so unsubmitted work gets a verdict too."""
        base, view = self.source.base, self.journal.view
        terms = terms_for(self.task, view, base, tree, claim)
        proof = view.proof_of(base, tree, terms)
        # The prover adds checks too, but only an inspection adds the scan for secrets.
        if not (proof and any(check.name == secrets.NAME for check in proof.checks)):
            await self.journal.append(StageBegan(stage="prove"))
            proof = await ready.prover.prove(tree, terms=terms, repeating=view.said_to_be_flaky)
            proof = await ready.inspector.inspect(tree, proof)
            proof = proof.with_checks(*await recheck(ready.workspace, tree))
        if view.last_proved != (base, tree, proof):
            await self.journal.append(Proved(base=base, tree=tree, proof=proof, terms=terms))

    async def _as_work(self, tree: str, round_prover: Prover, inspector: Inspector) -> Work | None:
        mirror, start = self.source.mirror, self.start
        base = self.source.head or self.source.base
        if tree == await mirror.tree(base) and not start.merged:
            return None
        # A secret that was suggested, and then taken out, must not get a commit of its own.
        apart = start.applied and not await inspector.forbidden(start.commit, base)
        test = (await round_prover.split(tree)).test_tree
        return Work(
            base=base,
            suggested=await mirror.patch(base, start.commit) if apart else b"",
            test=b"" if await inspector.forbidden(test, base) else await mirror.patch(base, test),
            whole=await mirror.patch(base, tree),
            merged=start.merged,
        )


async def _enforce_approvals(context: ToolContext, ending: Ending, tree: str) -> Ending:
    """Return the ending, or a stop or wait if unsubmitted work lacks an approval that it needs."""
    if context.plan_to_approve():
        return Ending(reason=Reason(code="stopped", detail="It ended with no approved plan."))
    held = await context.dependency_to_approve(tree)
    return Ending(reason=held) if held else ending
