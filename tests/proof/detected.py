"""A real repository and prover, with the recipe that is detected or that its own config gives."""

from dataclasses import replace

from bot.git import Mirror, Remote
from bot.languages.base.results import EVERYTHING, TimeLimits
from bot.languages.dependencies import FILE_RULES
from bot.languages.detect import find_recipe, read_config
from bot.languages.runners import runners_for
from bot.proof import Prover
from bot.workspace import Workspace
from sandbox.unconfined import UnconfinedProvider
from tests.proof.samples import Bench
from tests.repos import Repo

CONFIG = ".github/reprobot.yml"


async def detected(folder, run_context, files, **changes):
    """Prepare a repository and its prover, with `changes` applied to the recipe."""
    repo = Repo(folder / "project", files)
    mirror = await Mirror.open(folder / "mirror")
    base = await mirror.fetch(Remote(str(repo.path)), "HEAD")
    recipe = await find_recipe(mirror, base, await read_config(mirror, base))
    recipe = replace(recipe, **changes)
    provider = UnconfinedProvider(folder / "sandboxes")
    workspace = await Workspace.prepare(
        provider, mirror, base, recipe, run_context, rules=FILE_RULES, repository="sum"
    )
    return Bench(workspace, Prover(workspace))


async def results_of(bench, change=None, selection=EVERYTHING, limits=None):
    """Run the only suite once and return its results. Raises NoResult."""
    workspace = bench.workspace
    [runner] = runners_for(workspace.recipe, workspace.redact)
    async with workspace.checkout(await bench.tree(change or {})) as checkout:
        assert await checkout.build() is None
        return await runner.run(checkout, selection, limits or TimeLimits(), "tests")


def statuses(results):
    return {test.id: test.status for test in results.tests.values()}
