"""Tests that each tree starts from base's build output, and from no other commit's."""

from dataclasses import replace

import pytest

from bot.domain.events import CommandRan
from bot.workspace import Recipe
from bot.workspace.recipe import UNFETCHED, Prebuild
from sandbox import OPEN
from tests.repos import Repo
from tests.workspace.providers import shell
from tests.workspace.test_workspace import changed

pytestmark = pytest.mark.anyio

# It names no file, or that file would count as one of set-up's inputs.
BUILD = "mkdir -p out; cat *.c >>out/log; test -e out/settings || cat opt* >out/settings"
RECIPE = Recipe(
    setup=(BUILD,), prebuilds=(Prebuild(BUILD, outputs=("out/settings",), inputs=("opt*",)),)
)


@pytest.fixture
def repo(tmp_path):
    return Repo(tmp_path / "repo", {"main.c": "one\n", "options": "old\n"})


async def output(workspace, change=None):
    async with workspace.checkout(await changed(workspace, change or {})) as checkout:
        return (await shell(checkout, "cat out/*; echo later >>out/log")).split()


async def test_output_is_kept_unless_its_inputs_change(prepare, repo, provider):
    workspace = await prepare(repo, RECIPE)
    assert (await prepare(repo, RECIPE)).snapshot == workspace.snapshot
    assert provider.networks == [OPEN]
    assert await output(workspace, {"options": "new\n"}) == ["one"]
    assert await output(workspace, {"main.c": "two\n"}) == ["one", "old"]


async def test_a_later_base_is_built_once_and_without_the_network(prepare, repo, provider, journal):
    first = await prepare(repo, RECIPE)
    repo.commit({"main.c": "two\n", "options": "new\n"})
    await (await prepare(repo, RECIPE)).close()
    second = await prepare(repo, RECIPE)

    assert (len(journal.view.all(CommandRan)), provider.networks.count(OPEN)) == (2, 1)
    assert await output(second, {"main.c": "three\n"}) == ["one", "two", "new"]
    assert await output(first) == ["one", "old"]


@pytest.mark.parametrize("fresh", [False, True])
async def test_an_earlier_base_never_gets_a_later_commits_output(prepare, repo, fresh):
    base = repo.git("rev-parse", "HEAD")
    if fresh:
        await prepare(repo, RECIPE)
    repo.commit({"main.c": "THE-ANSWER\n"})
    await prepare(repo, RECIPE, fresh=fresh)

    assert await output(await prepare(repo, RECIPE, rev=base)) == ["one", "old"]


@pytest.mark.parametrize("lacking", ["shared", "own"])
async def test_set_up_is_repeated_only_until_it_gets_every_package(
    prepare, repo, provider, tmp_path, lacking
):
    outage = tmp_path / "outage"
    script = f'! test -e "{outage}" || echo widget >"$HOME/{UNFETCHED}"'
    recipe = replace(RECIPE, setup=('bash "$HOME/fetch"', BUILD), tools={"fetch": script})
    if lacking == "shared":
        outage.touch()
    await prepare(repo, recipe)
    repo.commit({"main.c": "two\n"})
    outage.touch()
    assert (await prepare(repo, recipe, fresh=lacking == "own")).unfetched == ("widget",)
    outage.unlink()

    assert [(await prepare(repo, recipe)).unfetched for _ in range(2)] == [(), ()]
    assert provider.networks.count(OPEN) == 3
