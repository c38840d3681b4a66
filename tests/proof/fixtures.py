import pytest

from bot.config import Suite
from bot.git import Mirror, Remote
from bot.languages.dependencies import FILE_RULES
from bot.proof import Prover
from bot.redaction import Redactor
from bot.store import Database, Journal, RunContext
from bot.workspace import Recipe, Workspace
from sandbox.unconfined import UnconfinedProvider
from tests.calc import PYTEST
from tests.proof.samples import CALC, Bench
from tests.repos import Repo

_ENV = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}


async def _bench(folder, run_context, files, *, suites=None, limits=None, build=(), env=None):
    repo = Repo(folder / "project", files)
    mirror = await Mirror.open(folder / "mirror")
    base = await mirror.fetch(Remote(str(repo.path)), "HEAD")
    suites = suites or [Suite(runner="pytest", command=PYTEST)]
    recipe = Recipe(build=build, env=_ENV | (env or {}), suites=tuple(suites))
    provider = UnconfinedProvider(folder / "sandboxes")
    workspace = await Workspace.prepare(
        provider, mirror, base, recipe, run_context, rules=FILE_RULES, repository="calc"
    )
    return Bench(workspace, Prover(workspace, limits))


@pytest.fixture
def bench(tmp_path, run_context):
    """Return a function that prepares a new repository, with real pytest and no installs."""
    return lambda files, folder=tmp_path, **options: _bench(folder, run_context, files, **options)


@pytest.fixture(scope="session")
async def calc(tmp_path_factory):
    """Prepare one prover for many changes to the same base, which saves many test runs."""
    folder = tmp_path_factory.mktemp("calc")
    database = Database(f"sqlite:///{folder}/test.db")
    yield await _bench(
        folder, RunContext(database, Journal(database, "test-run"), Redactor()), CALC
    )
    database.close()
