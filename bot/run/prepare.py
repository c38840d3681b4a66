"""Setting up a repository, before any text of the issue is exposed to a sandbox."""

from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, field, replace

from bot import limits
from bot.checks import Inspector, Toolkit
from bot.checks.audit import with_audit
from bot.config import PATHS, Config, parse_config
from bot.domain import Proof
from bot.domain.events import Proved, RecipeFound, StageBegan
from bot.errors import warn
from bot.git import Access, Mirror
from bot.languages.dependencies import FILE_RULES, with_manifests_of
from bot.languages.detect import find_recipe, read_config
from bot.proof import BrokenBase, Prover
from bot.run.config_warnings import config_warnings
from bot.store import RunContext
from bot.workspace import NoRecipe, Workspace
from bot.workspace.workspace import CACHE_BYTES
from sandbox import Provider


@dataclass(frozen=True)
class Source:
    repository: str
    """A unique name for the repository, which keeps its snapshots apart from others'."""
    mirror: Mirror
    base: str
    trusted: str
    """The commit from which config and guidance are read: the head of the default branch."""
    head: str | None = None
    """In a revision, the pull request's head. `base` is then its merge base."""
    access: Access = field(default_factory=Access)
    cache_bytes: int = CACHE_BYTES

    @property
    def recipe_key(self) -> str:
        """The key of the stored value that holds the recipe which a model worked out."""
        return f"recipe {self.repository}"


@dataclass(frozen=True)
class Prepared:
    workspace: Workspace
    prover: Prover
    inspector: Inspector


@asynccontextmanager
async def prepared(
    provider: Provider,
    source: Source,
    config: Config,
    run_context: RunContext,
    *,
    approved: str | None,
    needs_green: bool = True,
    trying: str | None = None,
) -> AsyncIterator[Prepared]:
    """Set up the base commit, with the dependencies of the tree `approved` but nothing else of it.

    A config with no recipe gets the one that a model is `trying`, or has worked out before.
    """
    journal = run_context.journal
    await journal.append(StageBegan(stage="prepare"))
    mirror, base, access = source.mirror, source.base, source.access
    await check_size(mirror, base)
    warn(await config_warnings(mirror, base, config))
    if not config.has_recipe and (
        learned := trying or await run_context.values.get(source.recipe_key)
    ):
        given = parse_config(learned.encode(errors="replace"))
        config = config.model_copy(
            update={key: getattr(given, key) for key in given.model_fields_set}
        )
        access = replace(access, secrets={})  # those are for commands that the maintainers wrote
        if not trying:
            await journal.append(RecipeFound(config=learned))
    manifests = await with_manifests_of(mirror, base, approved) if approved else None
    toolkit = await Toolkit.read(mirror, base, config)
    recipe = toolkit.added_to(await find_recipe(mirror, manifests or base, config))
    # A model can work out how to run the real tests, unless a pull request is already open.
    if recipe.without_a_suite and needs_green and not (config.has_recipe or source.head):
        raise NoRecipe(
            f"This repository's tests are in {recipe.without_a_suite}, and no runner was found for "
            f"them. Give `setup`, and `test` with its `runner` and `command`, in {PATHS[0]}."
        )
    if manifests and config.setup != ():
        recipe = await with_audit(recipe, mirror, base, manifests)
    for fresh in (False, True):
        workspace = await Workspace.prepare(
            provider,
            mirror,
            base,
            recipe,
            run_context,
            rules=FILE_RULES,
            repository=source.repository,
            fresh=fresh,
            manifests=manifests,
            access=access,
            cache_bytes=source.cache_bytes,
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
            yield Prepared(
                workspace, prover, Inspector(workspace, prover, toolkit, config.protected)
            )
            return


async def check_size(mirror: Mirror, commit: str) -> None:
    listed = await mirror.git("ls-tree", "-r", "--format=%(objectsize)", "--end-of-options", commit)
    limits.check_tree([int(size) for size in listed.text.split() if size.isdigit()])


async def prove_commit(
    provider: Provider,
    source: Source,
    run_context: RunContext,
    commit: str,
    *,
    repeating: Sequence[str] = (),
) -> Proof:
    """Prove and check a commit, without a model.

    The commit is a person's or has been approved, so its dependencies are installed.
    """
    config = await read_config(source.mirror, source.trusted)
    journal, tree = run_context.journal, await source.mirror.tree(commit)
    preparing = prepared(provider, source, config, run_context, approved=tree, needs_green=False)
    async with preparing as ready:
        await ready.inspector.mask_secrets(tree)
        await journal.append(StageBegan(stage="prove"))
        proof = await ready.prover.prove(tree, repeating=repeating)
        if proof.verdict != "proved":  # a change that fixes the only existing test still counts
            await ready.prover.check_base()
        await journal.append(StageBegan(stage="review"))
        proof = await ready.inspector.inspect(tree, proof)
    await journal.append(Proved(base=source.base, tree=tree, proof=proof))
    return proof
