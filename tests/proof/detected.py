"""A real repository and prover, with the recipe that is detected or that its own config gives."""

from dataclasses import replace

from bot.proof import Prover
from bot.proof.results import EVERYTHING, Limits
from bot.proof.runners import runners_for
from bot.workspace import Mirror, Remote, Workspace, find_recipe, read_config
from sandbox.unconfined import UnconfinedProvider
from tests.proof.samples import Bench
from tests.repos import Repo

CONFIG = ".github/reprobot.yml"


async def detected(folder, journal, files, **changes):
    """`changes` are to the recipe."""
    repo = Repo(folder / "project", files)
    mirror = await Mirror.open(folder / "mirror")
    base = await mirror.fetch(Remote(str(repo.path)), "HEAD")
    recipe = await find_recipe(mirror, base, await read_config(mirror, base))
    recipe = replace(recipe, **changes)
    provider = UnconfinedProvider(folder / "sandboxes")
    workspace = await Workspace.prepare(provider, mirror, base, recipe, journal, repository="sum")
    return Bench(workspace, Prover(workspace))


async def results_of(bench, change=None, selection=EVERYTHING, limits=None):
    """One run of the only suite. Raises NoResult."""
    workspace = bench.workspace
    [runner] = runners_for(workspace.recipe, workspace.journal.redact)
    async with workspace.checkout(await bench.tree(change or {})) as checkout:
        assert await checkout.build() is None
        return await runner.run(checkout, selection, limits or Limits(), "tests")


def statuses(results):
    return {test.id: test.status for test in results.tests.values()}
