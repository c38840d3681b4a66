"""The state that the model's tools share."""

from dataclasses import dataclass

from bot.agent.budget import RunLimits
from bot.agent.conventions import Conventions
from bot.agent.guidance import Guidance
from bot.agent.working_copy import WorkingCopy
from bot.checks import Inspector
from bot.config import Approve
from bot.domain import Reason, Task
from bot.domain.events import Stage, StageBegan, stages_for
from bot.git import BadChange, Mirror
from bot.languages.dependencies import uninstalled
from bot.proof import Prover
from bot.redaction import Redactor
from bot.store import Journal
from bot.workspace import Workspace


@dataclass(frozen=True)
class ToolContext:
    """One attempt's task, workspace, provers and settings."""

    task: Task
    workspace: Workspace
    """The workspace at the merge base."""
    pr_prover: Prover
    """The prover for the whole change, from the merge base."""
    start: str
    """The commit that the model works on top of: in a revision, the pull request's head."""
    round_prover: Prover
    """The prover for the changes since `start`."""
    conflicts: tuple[str, ...]
    working_copy: WorkingCopy
    approve: Approve
    limits: RunLimits
    conventions: Conventions
    guidance: Guidance
    inspector: Inspector
    last_commit_before_run: str
    """The last commit before this run's changes; the scan for forbidden changes starts here."""

    @property
    def journal(self) -> Journal:
        return self.workspace.run_context.journal

    @property
    def redact(self) -> Redactor:
        return self.workspace.redact

    @property
    def mirror(self) -> Mirror:
        return self.workspace.mirror

    @property
    def red_prover(self) -> Prover:
        """The prover on whose base a new test has to fail: without a contributor's fix, too."""
        return self.pr_prover if self.task.goal in ("test", "finish") else self.round_prover

    async def begin(self, stage: Stage) -> None:
        """Record that a stage has begun, unless this run's goal has no such stage."""
        if stage in stages_for(self.task):
            await self.journal.append(StageBegan(stage=stage))

    async def has_only_changed_tests(self) -> bool:
        """Check whether the model's files, apart from tests, are still as this run found them."""
        try:
            tree = (await self.working_copy.capture()).tree
        except BadChange:
            return False
        return (await self.round_prover.split(tree)).test_tree == tree

    def plan_to_approve(self) -> Reason | None:
        view = self.journal.view
        steps = view.plan.steps if view.plan else ()
        request = Reason(code="approve_plan", detail="\n".join(steps))
        return request if self.approve.plan and not view.is_approved(request) else None

    async def dependency_to_approve(self, tree: str) -> Reason | None:
        workspace = self.workspace
        diff = await uninstalled(self.mirror, workspace.base, workspace.installed, tree)
        return Reason(code="approve_dependency", detail=diff) if diff else None
