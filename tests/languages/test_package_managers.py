"""Tests that snapshot names, approvals and the split share one table of dependency files."""

import pytest

from bot.git import Entry, Remote
from bot.languages.dependencies import FILE_RULES, uninstalled
from bot.languages.file_kinds import dependency_file, is_lock_file
from bot.languages.javascript import packages, toolchain
from bot.languages.python.manifests import MANIFESTS
from bot.languages.rust.recipe import TOOLCHAIN_FILES
from bot.workspace import Recipe
from bot.workspace.snapshots import snapshot_name
from tests.proof.samples import kinds
from tests.repos import Repo

pytestmark = pytest.mark.anyio

ADDS_A_DEPENDENCY = {
    "Pipfile": '[packages]\nleft-pad = "*"\n',
    "tox.ini": "[testenv]\ndeps = left-pad\n",
    "tox.toml": '[env_run_base]\ndeps = ["left-pad"]\n',
    "pyproject.toml": '[tool.pdm.dev-dependencies]\ntest = ["left-pad"]\n',
    "Gemfile": 'gem "left-pad"\n',
    "app/build.gradle": "dependencies { implementation 'a:b:1' }\n",
    "go.work": "use ./tools\n",
    **dict.fromkeys(
        [
            *("Pipfile.lock", "pdm.lock", "requirements.in", "requirements/test.in"),
            *("docs/constraints.txt", "npm-shrinkwrap.json", "go.work.sum", "pnpm-workspace.yaml"),
            *(".yarnrc.yml", ".npmrc", ".cargo/config.toml", "rust-toolchain", "Gemfile.lock"),
            *("gradle/libs.versions.toml", "composer.json", "Calc/Calc.csproj", "mix.exs"),
            *("Package.swift", "cpanfile", "vcpkg.json"),
        ],
        "left-pad\n",
    ),
}


@pytest.fixture
async def base(mirror, tmp_path):
    repo = Repo(tmp_path / "repo", dict.fromkeys(ADDS_A_DEPENDENCY, ""))
    return await mirror.tree(await mirror.fetch(Remote(str(repo.path)), "HEAD"))


async def edited(mirror, base, path, text):
    entry = Entry("100644", await mirror.store(text.encode()))
    return await mirror.with_entries(base, {path: entry})


async def test_a_change_to_any_dependency_file_waits_and_needs_another_snapshot(mirror, base):
    async def name(tree):
        return await snapshot_name(
            mirror, tree, Recipe(("true",)), rules=FILE_RULES, repository="r", toolchain="t"
        )

    trees = {path: await edited(mirror, base, path, t) for path, t in ADDS_A_DEPENDENCY.items()}
    before = await name(base)

    unheld = [
        path for path, tree in trees.items() if not await uninstalled(mirror, base, base, tree)
    ]
    stale = [path for path, tree in trees.items() if await name(tree) == before]
    assert (unheld, stale) == ([], [])


@pytest.mark.parametrize(
    ("path", "text", "held"),
    [
        ("Gemfile", "# A comment.\n\n", False),
        ("app/build.gradle", "// A comment.\n", False),
        ("docs/constraints.txt", "This page is about database constraints.\n", False),
        ("web/.npmrc", "registry=https://example.org\n", True),
        ("tests/fixtures/app/.npmrc", "registry=https://example.org\n", False),
    ],
)
async def test_a_comment_a_manual_or_a_new_fixture_does_not_wait_but_a_new_registry_does(
    mirror, base, path, text, held
):
    tree = await edited(mirror, base, path, text)
    assert bool(await uninstalled(mirror, base, base, tree)) == held


def test_every_file_that_an_ecosystem_installs_from_is_in_the_table():
    names = {*MANIFESTS, *packages._READ, *toolchain._INSTALLER_OF, *TOOLCHAIN_FILES}
    names |= {"go.mod", "go.work", ".go-version", "Cargo.toml", "pom.xml", "CMakeLists.txt"}
    assert [name for name in names if not dependency_file(name)] == []
    assert all(map(is_lock_file, toolchain._INSTALLER_OF))


@pytest.mark.parametrize("runner", ["pytest", "jest", "go", "cargo", "maven", "ctest", "tap"])
def test_a_dependency_file_is_a_build_file_under_every_runner(runner):
    change = dict.fromkeys(["docs/requirements.txt", "Gemfile"], "left-pad\n")
    assert kinds({}, change, runner=runner) == dict.fromkeys(change, "build")
