"""One run, from preparing the repository to its outcome."""

from dataclasses import dataclass

import structlog

from bot.agent.briefing import layout, read_guidance
from bot.agent.budget import Limits, Spend, since_last_end
from bot.agent.conversation import Conversation
from bot.agent.draft import Draft
from bot.agent.loop import Loop
from bot.agent.model import Model
from bot.agent.tools import Toolbox
from bot.agent.tools.files import Files
from bot.agent.tools.shell import Shell
from bot.agent.tools.steps import Steps
from bot.config import PATHS, Config
from bot.domain import Ending, Outcome, Reason, Task, Work
from bot.errors import ReprobotError
from bot.events import Began, Ended, Proved, Said, StageBegan
from bot.proof import Prover
from bot.run.outcome import conclude, reason_for, wants_proof
from bot.run.prepare import Source, prepare
from bot.store import Journal, JournalConflict
from bot.workspace import Checkout, Workspace, read_config
from prompts import render
from sandbox import Provider, SandboxError

log = structlog.get_logger()


@dataclass(frozen=True)
class Means:
    """What the operator gives every run."""

    provider: Provider
    model: Model
    limits: Limits


async def run_task(task: Task, source: Source, means: Means, journal: Journal) -> Outcome:
    """Whatever goes wrong becomes an outcome, so that every run ends in words."""
    await journal.append(Began())
    work = None
    try:
        config = await read_config(source.mirror, source.trusted)
        workspace, prover = await prepare(means.provider, source, config, journal)
        ending, work = await _Run(task, source, means, config, workspace, prover).attempt()
    except JournalConflict:
        raise
    except Exception as error:
        if not isinstance(error, ReprobotError | SandboxError):
            log.exception("run crashed")
        ending = Ending(reason=reason_for(error, journal.redact))
    outcome = conclude(ending, work, journal.events, means.model.name)
    await journal.append(Ended(outcome=outcome))
    return outcome


@dataclass(frozen=True)
class _Run:
    task: Task
    source: Source
    means: Means
    config: Config
    workspace: Workspace
    prover: Prover

    @property
    def journal(self) -> Journal:
        return self.workspace.journal

    @property
    def limits(self) -> Limits:
        return self.means.limits.lowered_by(self.config.budget)

    async def attempt(self) -> tuple[Ending, Work | None]:
        async with Draft.open(self.workspace) as draft:
            ending = await self._converse(draft)
            tree = ending.tree or (await draft.capture()).tree
        return ending, await self._collect(tree, ending.reason)

    async def _converse(self, draft: Draft) -> Ending:
        checkout = draft.checkout
        shell = Shell(checkout, self._seconds_left)
        files = Files(checkout, self.journal)
        steps = Steps(self.workspace, self.prover, draft)
        tools = Toolbox(
            *(shell.bash, files.read, files.edit, files.write),
            *(steps.plan, steps.reproduce, steps.submit, steps.ask, steps.give_up),
        )
        if self.journal.last(Said):
            conversation = Conversation(self.journal, self.means.model)
        else:
            await self.journal.append(StageBegan(stage="plan"))
            conversation = await Conversation.begin(
                self.journal,
                self.means.model,
                render("system"),
                tools.definitions(),
                await self._opening(checkout),
            )
        return await Loop(conversation, tools, self.limits, after_calls=draft.save).run()

    async def _opening(self, checkout: Checkout) -> str:
        mirror, recipe = self.source.mirror, self.workspace.recipe
        guidance = await read_guidance(mirror, self.source.trusted)
        if self.config.instructions:
            guidance[PATHS[0]] = self.config.instructions
        return render(
            "task",
            task=self.task,
            root=checkout.root,
            layout=layout(await mirror.files(self.source.base)),
            subjects=await mirror.subjects(self.source.base, 8),
            guidance=guidance,
            test_command=self.prover.command,
            already_failing=self.prover.already_failing,
            build=recipe.build,
            hosts=recipe.allow,
            limits=self.limits,
        )

    async def _collect(self, tree: str, reason: Reason | None) -> Work | None:
        """The change as data. Unfinished work is put to the proof too, to show where it stands."""
        mirror, base = self.source.mirror, self.source.base
        if tree == await mirror.tree(base):
            return None
        proved = self.journal.last(Proved)
        if wants_proof(reason, self.journal.events) and not (proved and proved.tree == tree):
            await self.journal.append(StageBegan(stage="prove"))
            await self.journal.append(Proved(tree=tree, proof=await self.prover.prove(tree)))
        split = await self.prover.split(tree)
        return Work(
            base=base,
            test=await mirror.patch(base, split.test_tree),
            whole=await mirror.patch(base, tree),
        )

    def _seconds_left(self) -> float:
        return (self.limits.minutes - Spend.of(since_last_end(self.journal.events)).minutes) * 60
