"""Setting up a repository, before any text of the issue is exposed to a sandbox."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import partial

from bot import limits
from bot.checks import Inspector, Toolkit
from bot.checks.audit import with_audit
from bot.checks.resolving import Resolving
from bot.config import PATHS, Config, parse_config
from bot.domain.events import RecipeFound, StageBegan
from bot.errors import warn
from bot.git import Access, Mirror
from bot.languages.dependencies import FILE_RULES, with_manifests_of
from bot.languages.versions import with_old_versions
from bot.proof import BrokenBase, Prover
from bot.recipes.candidates import Candidate, day_after, find_candidates
from bot.run.choose import Chooser, amended
from bot.run.config_warnings import config_warnings
from bot.run.strangers import Stranger, require_confinement
from bot.store import RunContext
from bot.workspace import NoRecipe, Recipe, Workspace
from bot.workspace.workspace import CACHE_BYTES, SetupFailed
from sandbox import Provider


@dataclass(frozen=True)
class Source:
    """The repository and commits that a run works on, and what its set-up may use."""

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
    stranger: Stranger | None = None
    """Set for a stranger's code or report: it has no secret, `network.allow` or outside fetch."""

    @property
    def cache_name(self) -> str:
        """The name under which things are cached. Strangers' runs share none with writers'."""
        return f"{self.repository}-strangers" if self.stranger else self.repository

    @property
    def recipe_key(self) -> str:
        """The key of the stored value that holds the recipe which a model worked out."""
        return f"recipe {self.cache_name}"


@dataclass(frozen=True)
class Prepared:
    """A base commit that has been set up, with what proves and checks changes to it."""

    workspace: Workspace
    prover: Prover
    inspector: Inspector
    candidate: Candidate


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
    mirror, base, access, stranger = source.mirror, source.base, source.access, source.stranger
    await check_size(mirror, base)
    warn(await config_warnings(mirror, base, config))
    if not config.has_recipe and (learned := trying or await _learned_recipe(source, run_context)):
        given = parse_config(learned.encode(errors="replace"))
        config = config.model_copy(
            update={key: getattr(given, key) for key in given.model_fields_set}
        )
        access = replace(access, secrets={})  # those are for commands that the maintainers wrote
    toolkit = await Toolkit.read(mirror, base, config)
    manifests = await with_manifests_of(mirror, base, approved) if approved else None
    are_theirs = bool(stranger and manifests and manifests != await mirror.tree(base))
    if stranger:
        require_confinement(provider)
        await stranger.require_approval(mirror, base, manifests or base)
    candidates = await find_candidates(mirror, base, config, manifests)
    # A model can work out how to run the real tests, unless a pull request is already open.
    if needs_green and not (config.has_recipe or source.head):
        candidates = _with_a_suite(candidates)
    old = await with_old_versions(mirror, base, approved) if approved else None
    old_candidates = await find_candidates(mirror, base, config, old) if old else []
    async with AsyncExitStack() as stack:
        install = partial(_install, stack, provider, replace(source, access=access), run_context)

        async def set_up(candidate: Candidate, fresh: bool) -> Workspace:
            recipe = toolkit.added_to(candidate.recipe)
            if manifests and config.setup != () and not stranger:
                recipe = await with_audit(recipe, mirror, base, manifests)
            workspace = await install(recipe, manifests, fresh)
            if as_before := amended(old_candidates, candidate.name, candidate.amendments):
                with suppress(SetupFailed):  # the new versions may be what repairs set-up
                    previous = await install(toolkit.added_to(as_before.recipe), old, fresh)
                    return replace(workspace, previous=previous)
            return workspace

        prover_for = partial(Prover, compare_tools=Resolving(toolkit))
        chooser = Chooser(set_up, await day_after(mirror, base), prover_for)
        best = await chooser.choose(
            candidates, run_context.cache, source.cache_name, remember=not are_theirs
        )
        if not (best.workspace and best.prover) or (best.error and needs_green):
            raise chooser.failure()
        inspector = Inspector(best.workspace, best.prover, toolkit, config.protected)
        try:
            yield Prepared(best.workspace, best.prover, inspector, best.candidate)
        except BrokenBase:
            if best.error:
                raise chooser.failure() from None
            raise


async def _learned_recipe(source: Source, run_context: RunContext) -> str | None:
    """Record and return the recipe that a model worked out. Strangers may use the writers'."""
    for key in dict.fromkeys([source.recipe_key, replace(source, stranger=None).recipe_key]):
        if learned := await run_context.values.get(key):
            await run_context.journal.append(RecipeFound(config=learned))
            return learned
    return None


async def _install(
    stack: AsyncExitStack,
    provider: Provider,
    source: Source,
    run_context: RunContext,
    recipe: Recipe,
    manifests: str | None,
    fresh: bool,
) -> Workspace:
    workspace = await Workspace.prepare(
        provider,
        source.mirror,
        source.base,
        recipe,
        run_context,
        rules=FILE_RULES,
        repository=source.cache_name,
        fresh=fresh,
        manifests=manifests,
        access=source.access,
        cache_bytes=source.cache_bytes,
        for_stranger=bool(source.stranger),
    )
    stack.push_async_callback(workspace.close)
    return workspace


def _with_a_suite(candidates: list[Candidate]) -> list[Candidate]:
    """Keep the candidates that run the main language's tests. Raises NoRecipe if none does."""
    if kept := [each for each in candidates if not each.recipe.without_a_suite]:
        return kept
    raise NoRecipe(
        f"This repository's tests are in {candidates[0].recipe.without_a_suite}, and no runner was "
        f"found for them. Give `setup`, and `test` with its `runner` and `command`, in {PATHS[0]}."
    )


async def check_size(mirror: Mirror, commit: str) -> None:
    """Refuse a commit whose files are over the limits on a repository's size."""
    listed = await mirror.git("ls-tree", "-r", "--format=%(objectsize)", "--end-of-options", commit)
    limits.check_tree([int(size) for size in listed.text.split() if size.isdigit()])
