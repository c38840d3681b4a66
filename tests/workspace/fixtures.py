import pytest

from bot.git import Mirror, Remote
from bot.languages.dependencies import FILE_RULES
from bot.workspace import Recipe, Workspace
from tests.workspace.providers import WatchedProvider


@pytest.fixture
async def mirror(tmp_path):
    return await Mirror.open(tmp_path / "mirror")


@pytest.fixture
def provider(tmp_path):
    return WatchedProvider(tmp_path / "sandboxes")


@pytest.fixture
def prepare(provider, mirror, run_context):
    async def prepare(repo, recipe=None, rev="HEAD", repository="sample", **options):
        base = await mirror.fetch(Remote(str(repo.path)), rev)
        return await Workspace.prepare(
            provider,
            mirror,
            base,
            recipe or Recipe(),
            run_context,
            rules=FILE_RULES,
            repository=repository,
            **options,
        )

    return prepare
