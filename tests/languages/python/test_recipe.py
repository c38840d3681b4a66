import subprocess
import sys

import pytest

from bot.config import Config, Suite
from bot.errors import ConfigError
from bot.languages.python.recipe import (
    _PRECOMPILE_BACKEND,
    ENV,
    INSTALL_UV,
    REMOVE_POETRY,
    VENV_WITH_PIP,
    detect,
)
from bot.workspace import Recipe

PACKAGE = '[build-system]\nbuild-backend = "flit_core.buildapi"\n[project]\nname = "app"\n'
PLAIN = {"pyproject.toml": PACKAGE}
COMPILED = PLAIN | {"src/fast.c": ""}
MANAGE = "python manage.py test --noinput"
SITE = dict.fromkeys(["requirements.txt", "manage.py", "site/settings.py", "shop/tests.py"], "")
TESTS = dict.fromkeys(["setup.py", "tests/__init__.py", "tests/test_a.py"], "")
UNITTEST = {".github/workflows/ci.yml": "run: coverage run -m unittest"}
PYTEST = ("pytest", "python -m pytest", ".")


def set_up(files, **config):
    return "\n".join(detect(files, Config(**config)).setup)


def test_a_uv_lock_is_exported_unless_the_project_names_its_own_indexes():
    toml = PACKAGE + '[dependency-groups]\ntests = ["pytest"]\ndocs = []\n'
    selection = "--quiet --frozen --all-packages --no-default-groups --group=tests"
    assert f"uv export {selection} --no" in set_up({"pyproject.toml": toml, "uv.lock": ""})
    toml += '[[tool.uv.index]]\nurl = "https://example.invalid"'
    assert f"--inexact {selection}\n" in set_up({"pyproject.toml": toml, "uv.lock": ""})


def test_poetry_reads_its_own_lock_and_stays_only_if_the_config_calls_it():
    files = {"pyproject.toml": '[tool.poetry.dev-dependencies]\npytest = "^7"', "poetry.lock": ""}
    assert "poetry export --without-hashes --with=dev --output" in set_up(files)
    assert REMOVE_POETRY in set_up(files)
    assert REMOVE_POETRY not in set_up(files, test={"command": "poetry run pytest"})


def test_an_empty_set_up_installs_nothing():
    suite = Suite(runner="pytest", command="python3 -m pytest")
    config = Config(setup=[], env={"A": "1"})
    env = {"A": "1", "PYTHONDONTWRITEBYTECODE": "1"}
    assert detect(COMPILED, config) == Recipe((), (), env, (suite,))


def test_what_the_config_gives_is_kept_and_the_rest_is_detected():
    suite = {"command": "pytest -x", "paths": ["checks"]}
    recipe = detect(PLAIN, Config(build=["make"], test=suite, env={"PATH": "bin:$PATH"}))
    assert recipe.setup == detect(PLAIN, Config()).setup
    assert (recipe.build, recipe.suites) == (("make",), (Suite(runner="pytest", **suite),))
    assert recipe.env["PATH"] == f"bin:{ENV['PATH']}"


@pytest.mark.parametrize(
    ("files", "command", "rebuilt"),
    [
        (PLAIN, "pip install -e .", False),
        (PLAIN, "pip install '.[test]'", True),
        (COMPILED, "python -m pip install --editable .[test]", True),
        (COMPILED, "uv sync", True),
        (COMPILED, "pip install --no-build-isolation -e .", False),
        (COMPILED, "pip install -r ./requirements.txt", False),
    ],
)
def test_a_given_set_up_never_leaves_trees_testing_a_copy(files, command, rebuilt):
    recipe = detect(files, Config(setup=[command]))
    assert recipe.setup.index(VENV_WITH_PIP) < recipe.setup.index(command)
    assert bool(recipe.build) == (INSTALL_UV in recipe.setup) == rebuilt


def test_only_a_project_that_generates_something_is_rebuilt_in_every_tree():
    assert detect(PLAIN, Config()).build[0].startswith("git diff --quiet")
    for files in (
        COMPILED,
        {"pyproject.toml": PACKAGE + 'dynamic = ["version"]'},
        {"setup.py": ""},
    ):
        assert detect(files, Config()).build[0].startswith("uv pip install --offline")


def test_a_project_in_a_folder_is_found():
    files = {"my api/pyproject.toml": PACKAGE, "my api/tests/test_a.py": "", "package.json": ""}
    assert detect(files, Config()).suites[0].path == "my api"
    assert "cd './my api'; uv pip install" in set_up(files, test={"path": "./my api/tests/"})


@pytest.mark.parametrize("path", ["absent", "../up", "/etc", "pyproject.toml"])
def test_a_suite_in_a_folder_that_is_not_there_is_a_mistake(path):
    with pytest.raises(ConfigError, match="not a folder of the repository"):
        detect(PLAIN, Config(test={"path": path}))


def test_the_config_can_ask_for_pytest_in_any_repository():
    assert detect({"go.mod": ""}, Config(test={"command": "make test"})) is None
    assert detect({"go.mod": ""}, Config(test={"runner": "pytest"})).suites[0].runner == "pytest"


def under(folder, files):
    return {f"{folder}/{path}": text for path, text in files.items()}


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        (SITE, ("django", MANAGE, ".")),
        (under("backend", SITE), ("django", MANAGE, "backend")),
        (under("src", SITE) | {"pyproject.toml": ""}, ("django", MANAGE, "src")),
        (SITE | {"requirements.txt": "pytest-django"}, PYTEST),
        (TESTS | under("example", {"manage.py": "", "settings.py": ""}), PYTEST),
        (TESTS | {"manage.py": ""}, PYTEST),
        (TESTS | {"runtests.py": "", "tox.ini": "Django"}, ("django", "python runtests.py", ".")),
        (TESTS, PYTEST),
        (TESTS | UNITTEST, ("unittest", "python -m unittest discover", ".")),
        (TESTS | UNITTEST | {"tests/conftest.py": ""}, PYTEST),
        (TESTS | UNITTEST | {"more/test_b.py": ""}, PYTEST),
        (
            UNITTEST | {"t t/test_a.py": ""},
            ("unittest", "python -m unittest discover -s 't t'", "."),
        ),
        ({"app.py": "", "tests.py": ""}, ("unittest", "python -m unittest discover", ".")),
        ({"app.py": ""}, PYTEST),
    ],
)
def test_the_runner_is_the_one_that_the_tests_are_written_for(files, expected):
    (suite,) = detect(files, Config()).suites
    assert (suite.runner, suite.command, suite.path) == expected


@pytest.mark.parametrize(
    ("command", "runner"),
    [
        ("python -m unittest -v", "unittest"),
        ("python -m django test --settings=ci", "django"),
        ("pytest", "pytest"),
        ("make test", "django"),
    ],
)
def test_a_given_command_says_which_runner_it_starts_or_else_the_files_do(command, runner):
    (suite,) = detect(SITE, Config(test={"command": command})).suites
    assert (suite.runner, suite.command) == (runner, command)


def test_pytest_is_installed_only_for_a_suite_that_uses_it():
    assert "pytest" in "".join(detect(TESTS, Config()).setup)
    assert "pytest" not in "".join(detect(SITE, Config()).setup)


def test_precompiling_the_build_backend_adds_no_folder_to_a_wheels_scripts(tmp_path):
    module, script = (tmp_path / "archive-v0/a" / p for p in ("b/c.py", "b-1.data/scripts/d.py"))
    for path in module, script:
        path.parent.mkdir(parents=True)
        path.touch()
    programs = f'uv() {{ echo {tmp_path}; }}; python() {{ {sys.executable} "$@"; }}'
    subprocess.run(["bash", "-c", f"{programs}; {_PRECOMPILE_BACKEND}"], check=True)
    assert list(tmp_path.rglob("__pycache__")) == [module.parent / "__pycache__"]
