"""Getting a repository ready, before any word of the issue is in sight."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass

from bot.config import Config
from bot.domain import Proof
from bot.events import Proved, StageBegan
from bot.proof import BrokenBase, Prover
from bot.store import Journal
from bot.workspace import Mirror, Workspace, find_recipe, read_config
from bot.workspace.dependencies import with_manifests_of
from sandbox import Provider


@dataclass(frozen=True)
class Source:
    repository: str
    """A name that no other repository has, which keeps their snapshots apart."""
    mirror: Mirror
    base: str
    trusted: str
    """The commit from which config and guidance are read: the head of the default branch."""
    head: str | None = None
    """In a revision, the pull request's head. `base` is then its merge base."""


@asynccontextmanager
async def prepared(
    provider: Provider,
    source: Source,
    config: Config,
    journal: Journal,
    *,
    approved: str | None,
    needs_green: bool = True,
) -> AsyncIterator[tuple[Workspace, Prover]]:
    """Base, set up with the dependencies of the tree `approved` but nothing else of it."""
    await journal.append(StageBegan(stage="prepare"))
    mirror, base = source.mirror, source.base
    manifests = await with_manifests_of(mirror, base, approved) if approved else None
    recipe = await find_recipe(mirror, manifests or base, config)
    for fresh in (False, True):
        workspace = await Workspace.prepare(
            provider,
            mirror,
            base,
            recipe,
            journal,
            repository=source.repository,
            fresh=fresh,
            manifests=manifests,
        )
        async with AsyncExitStack() as stack:
            stack.push_async_callback(workspace.close)
            prover = Prover(workspace)
            try:
                await prover.check_base()
            except BrokenBase:
                if workspace.from_cache:
                    continue  # a snapshot from another commit may lack what this one needs
                if needs_green:
                    raise
            yield workspace, prover
            return


async def prove_commit(provider: Provider, source: Source, journal: Journal, commit: str) -> Proof:
    """With no model. The commit is a person's or has been approved, so its dependencies count."""
    config = await read_config(source.mirror, source.trusted)
    tree = await source.mirror.tree(commit)
    async with prepared(provider, source, config, journal, approved=tree, needs_green=False) as (
        _,
        prover,
    ):
        await journal.append(StageBegan(stage="prove"))
        proof = await prover.prove(tree)
        if proof.verdict != "proved":  # a change that mends the only test there is still counts
            await prover.check_base()
    await journal.append(Proved(base=source.base, tree=tree, proof=proof))
    return proof
