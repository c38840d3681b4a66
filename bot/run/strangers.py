"""What a run checks before it sets up for a stranger's code or a stranger's report."""

from dataclasses import dataclass

from bot.domain import Reason
from bot.errors import ReprobotError, UsageError
from bot.git import Mirror
from bot.text import decode
from sandbox import Provider


class UnapprovedDependencies(ReprobotError):
    """A stranger's commit needs other dependencies. The run waits for a writer's approval."""

    code = "approve_dependency"


@dataclass(frozen=True)
class Stranger:
    """The part of a run that comes from someone without write access."""

    commit: str | None = None
    """The head of their pull request. A report has none."""
    is_approved: bool = False
    """Whether a writer has approved the dependencies of that commit."""

    def is_approved_by(self, approval: Reason) -> bool:
        """Check whether a request that a writer approved was for this commit's dependencies."""
        is_for_dependencies = approval.code == UnapprovedDependencies.code
        return is_for_dependencies and approval.detail.startswith(self._heading)

    async def require_approval(self, mirror: Mirror, base: str, manifests: str) -> None:
        """Raise UnapprovedDependencies if set-up would read a file that the stranger has changed.

        `manifests` is the tree to be set up. Any edit counts, since a manifest may be a program.
        """
        wanted = await mirror.changes(base, manifests)
        if self.is_approved or not (self.commit and wanted):
            return
        fork_point = await mirror.merge_base(base, self.commit)
        theirs = {change.path for change in await mirror.changes(fork_point, self.commit)}
        if needed := {change.path: change.new for change in wanted if change.path in theirs}:
            diff = await mirror.patch(base, await mirror.with_entries(base, needed))
            raise UnapprovedDependencies(self._heading + decode(diff))

    @property
    def _heading(self) -> str:
        return f"commit {self.commit}\n"


def require_confinement(provider: Provider) -> None:
    if not provider.capabilities.confines:
        raise UsageError(
            f"A stranger's code or report never runs in the `{provider.name}` sandbox, which "
            "isolates nothing. Choose `e2b`, `container` or `local`."
        )
