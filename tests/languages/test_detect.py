import threading

import pytest

from bot.config import Config, Suite, parse_config
from bot.errors import ConfigError
from bot.git import Remote
from bot.languages.detect import find_recipe, read_config, recipe_for
from bot.workspace import NoRecipe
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


def test_tests_of_an_unknown_kind_have_no_recipe_and_no_tests_at_all_get_a_script():
    with pytest.raises(NoRecipe, match="`runner` and `command`"):
        recipe_for({"lib/Sum.pm": "", "t/sum.t": ""}, Config())
    assert recipe_for({"sum.cpp": ""}, Config()).suites == (Suite(runner="script"),)


@pytest.mark.parametrize(
    ("runner", "manifest"), [("maven", "pom.xml"), ("ctest", "CMakeLists.txt")]
)
def test_a_mistyped_folder_of_tests_is_named(runner, manifest):
    config = Config(test=[Suite(runner=runner, path="croe")])
    with pytest.raises(ConfigError, match="`croe`, which is not a folder"):
        recipe_for({f"core/{manifest}": ""}, config)


def test_a_config_with_its_own_set_up_and_report_has_nothing_detected():
    config = parse_config(b"setup: make deps\ntest: {runner: tap, command: prove -v}")
    recipe = recipe_for({"setup.py": "", "t/sum.t": ""}, config)
    assert (recipe.setup, recipe.suites) == (("make deps",), config.test)


def test_the_hosts_that_the_config_allows_reach_the_recipe():
    config = Config(network={"allow": "example.invalid"})
    assert recipe_for({"setup.py": ""}, config).allow == ("example.invalid",)


def test_a_second_language_whose_tests_are_not_run_is_named():
    files = {
        "go.mod": "module a\n",
        "a_test.go": "",
        "setup.py": "",
        "test_a.py": "",
        "test_b.py": "",
    }
    assert recipe_for(files, Config()).untested_languages == ("Go",)


async def test_a_recipe_is_worked_out_off_the_event_loop(mirror, commit, monkeypatch):
    monkeypatch.setattr("bot.languages.detect.recipe_for", lambda *_: threading.current_thread())
    thread = await find_recipe(mirror, await commit({"app.py": ""}), Config())
    assert thread is not threading.current_thread()


class CountedFiles(dict):
    """Files that count each path listed or read, which measures work without a clock."""

    uses = 0

    def __iter__(self):
        self.uses += len(self)
        return super().__iter__()

    def __getitem__(self, path):
        self.uses += 1
        return super().__getitem__(path)


JEST = '{"name": "p#", "scripts": {"test": "jest", "build": "tsc"}}'


@pytest.mark.parametrize(
    ("root", "package"),
    [
        ({"package.json": '{"workspaces": ["*"]}'}, {"package.json": JEST, "a.test.js": ""}),
        ({}, {"package.json": JEST, "a.test.js": ""}),
        ({}, {"go.mod": "module p#\nrequire p0 v1\n", "a_test.go": ""}),
    ],
)
def test_twice_the_packages_take_about_twice_the_work(root, package):
    def work(count):
        files = CountedFiles(root)
        for n in range(count):
            files |= {f"p{n}/{name}": text.replace("#", str(n)) for name, text in package.items()}
        assert len(recipe_for(files, Config()).suites) == count
        return files.uses

    assert work(40) < 2.2 * work(20)
