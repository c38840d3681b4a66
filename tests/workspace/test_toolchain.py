import pytest

from bot.domain.events import CommandRan
from bot.workspace import Recipe
from bot.workspace.system_packages import MissingToolchain, explain
from sandbox.e2b import E2BProvider
from tests.repos import Repo

pytestmark = pytest.mark.anyio


async def test_a_missing_program_is_named_before_set_up_fails_on_it(prepare, journal, tmp_path):
    repo = Repo(tmp_path / "repo", {"a": "a"})
    recipe = Recipe(setup=("absent-cc",), needs={"git": "git", "absent-cc": "absent-tools"})
    with pytest.raises(MissingToolchain, match="lacks `absent-cc`, which") as error:
        await prepare(repo, recipe)
    assert "sudo apt install absent-tools`" in str(error.value)
    assert "`system_packages: [absent-tools]`" in str(error.value)
    assert [event.purpose for event in journal.view.all(CommandRan)] == ["toolchain"]


def test_on_e2b_the_remedy_is_a_template():
    said = explain({"cargo": "cargo", "cc": "gcc"}, E2BProvider.remedies)
    assert "E2B template that has them (`apt install cargo gcc`" in said
