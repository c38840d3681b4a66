import pytest

from bot.config import Config
from bot.languages.python.recipe import detect

MANAGE = "python manage.py test --noinput"
SITE = dict.fromkeys(["requirements.txt", "manage.py", "site/settings.py", "shop/tests.py"], "")
TESTS = dict.fromkeys(["setup.py", "tests/__init__.py", "tests/test_a.py"], "")
UNITTEST = {".github/workflows/ci.yml": "run: coverage run -m unittest"}
PYTEST = ("pytest", "python -m pytest", ".")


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
