import pytest

from bot.config import Config, Suite
from bot.errors import ConfigError
from bot.workspace import NoRecipe, Remote, find_recipe, read_config
from tests.repos import Repo

pytestmark = pytest.mark.anyio


@pytest.fixture
def commit(mirror, tmp_path):
    return lambda files: mirror.fetch(Remote(str(Repo(tmp_path / "repo", files).path)), "HEAD")


async def test_no_config_means_the_defaults(mirror, commit):
    assert await read_config(mirror, await commit({"app.py": ""})) == Config()


async def test_a_mistake_in_the_config_names_the_file_and_line(mirror, commit):
    base = await commit({".github/reprobot.yaml": "label: a\r\nsetpu: []\r\n".encode("utf-16")})
    with pytest.raises(ConfigError, match=r"reprobot\.yaml, line 2"):
        await read_config(mirror, base)


async def test_a_recipe_comes_from_the_manifests_in_the_mirror(mirror, commit):
    base = await commit({"requirements-ci.txt": "pytest\r\n".encode("utf-16"), "app.py": ""})
    recipe = await find_recipe(mirror, base, Config())
    assert any(command.endswith("-r requirements-ci.txt") for command in recipe.setup)
    assert recipe.suites == (Suite(runner="pytest", command="python -m pytest"),)


async def test_another_language_has_no_recipe_yet(mirror, commit):
    base = await commit({"package.json": "{}", "scripts/release.py": ""})
    with pytest.raises(NoRecipe, match="runner: pytest") as error:
        await find_recipe(mirror, base, Config())
    assert error.value.code == "no_recipe"
