"""All that the model's tools work with."""

from dataclasses import dataclass

from bot.agent.approvals import Approvals
from bot.agent.conventions import Conventions
from bot.agent.guidance import Guidance
from bot.agent.working_copy import WorkingCopy
from bot.checks import Inspector
from bot.domain import Reason, Task
from bot.domain.events import Planned, Stage, StageBegan
from bot.git import Mirror
from bot.languages.dependencies import uninstalled
from bot.proof import Prover
from bot.store import Journal
from bot.workspace import Workspace


@dataclass(frozen=True)
class ToolContext:
    task: Task
    workspace: Workspace
    """At the merge base."""
    whole: Prover
    """Judges the whole change, from the merge base."""
    start: str
    """The commit that the model works on top of: in a revision, the pull request's head."""
    latest: Prover
    """Judges what is new since `start`."""
    conflicts: tuple[str, ...]
    draft: WorkingCopy
    gates: Approvals
    conventions: Conventions
    guidance: Guidance
    inspector: Inspector
    settled: str
    """The commit that holds what is not this run's doing."""

    @property
    def journal(self) -> Journal:
        return self.workspace.journal

    @property
    def mirror(self) -> Mirror:
        return self.workspace.mirror

    async def begin(self, stage: Stage) -> None:
        await self.journal.append(StageBegan(stage=stage))

    def plan_to_approve(self) -> Reason | None:
        planned = self.journal.last(Planned)
        return self.gates.plan(planned.plan if planned else None)

    async def dependency_to_approve(self, tree: str) -> Reason | None:
        workspace = self.workspace
        diff = await uninstalled(self.mirror, workspace.base, workspace.installed, tree)
        return Reason(code="approve_dependency", detail=diff) if diff else None
