"""Getting a repository ready, before any word of the issue is in sight."""

from dataclasses import dataclass

from bot.config import Config
from bot.errors import ReprobotError
from bot.events import StageBegan
from bot.proof import Prover
from bot.store import Journal
from bot.workspace import Mirror, Workspace, find_recipe
from sandbox import Provider


@dataclass(frozen=True)
class Source:
    repository: str
    """A name that no other repository has, which keeps their snapshots apart."""
    mirror: Mirror
    base: str
    trusted: str
    """The commit from which config and guidance are read: the head of the default branch."""


async def prepare(
    provider: Provider, source: Source, config: Config, journal: Journal
) -> tuple[Workspace, Prover]:
    await journal.append(StageBegan(stage="prepare"))
    recipe = await find_recipe(source.mirror, source.base, config)
    fresh = False
    while True:
        workspace = await Workspace.prepare(
            provider,
            source.mirror,
            source.base,
            recipe,
            journal,
            repository=source.repository,
            fresh=fresh,
        )
        prover = Prover(workspace)
        try:
            await prover.check_base()
        except ReprobotError:
            # A snapshot from another commit may lack something that this one needs.
            if fresh or not workspace.from_cache:
                raise
            fresh = True
        else:
            return workspace, prover
