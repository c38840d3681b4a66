import pytest

from tests.proof.samples import CALC, FIX, FIXED, REPRODUCER, TEST_ADD, Special, objection

SETTINGS = CALC["pyproject.toml"]
HOOK = "def pytest_collection_modifyitems(items):\n    items.clear()\n"
FIXTURE = "import pytest\n\n@pytest.fixture\ndef pytest_thing():\n    return 1\n"
AUTOUSE = "import calc, pytest\n\n@pytest.fixture(autouse=True)\ndef each(monkeypatch):\n    "
CONFTEST = """
import os
from tests.lists import SLOW

SKIPPED = ["a"]

def wanted(item):
    return item.name not in SKIPPED + SLOW

def pytest_collection_modifyitems(items):
    items[:] = filter(wanted, items)
"""
HOOKED = {"conftest.py": CONFTEST, "tests/lists.py": "SLOW = []\nOTHER = 1\n"}
CONFIG = ".github/reprobot.yml"


@pytest.mark.parametrize(
    ("path", "content", "words"),
    [
        ("pyproject.toml", SETTINGS.replace("--strict-markers", "-k add"), "addopts"),
        ("pyproject.toml", SETTINGS + "xfail_strict = true\n", "xfail_strict"),
        ("pyproject.toml", None, "addopts"),
        ("pyproject.toml", SETTINGS + "[broken", "cannot be parsed"),
        ("pytest.ini", "", "addopts"),
        ("pytest.ini", "[pytest]\nADDOPTS = --strict-markers\n", "addopts"),
        (".pytest.ini", "[pytest]\npython_functions = check\n", "python_functions"),
        ("pytest.toml", "[pytest]\ntestpaths = ['x']\n", "testpaths"),
        ("pytest.ini", Special("120000", "docs/notes.txt"), "the link"),
        ("tests/tox.ini", "[pytest]\nfilterwarnings = ignore\n", "filterwarnings"),
        ("tests/setup.cfg", "[tool:pytest]\naddopts = -p evil\n", "addopts"),
        ("conftest.py", HOOK, "`pytest_collection_modifyitems` was added"),
        ("calc/conftest.py", "collect_ignore = ['a']\n", "collect_ignore"),
        ("tests/conftest.py", "if True:\n    collect_ignore_glob = ['*']\n", "collect_ignore_glob"),
        ("conftest.py", "pytest_plugins = ['calc.plugin']\n", "pytest_plugins"),
        ("conftest.py", "from calc import add as pytest_pyfunc_call\n", "pytest_pyfunc_call"),
        ("conftest.py", "globals()['pytest_runtest_call'] = print\n", "pytest_runtest_call"),
        ("conftest.py", AUTOUSE + "monkeypatch.config.pluginmanager.register(1)", "pluginmanager"),
        ("conftest.py", HOOK + "def newer syntax", "cannot be parsed"),
        ("conftest.py", Special("120000", "docs/notes.txt"), "link"),
        ("tests/test_a.py", "pytest_plugins = 'evil'\n", "pytest_plugins"),
        (
            "calc/plugin.py",
            "class Plugin:\n    def pytest_runtest_makereport(self): ...\n",
            "report",
        ),
        ("calc/plugin.py", AUTOUSE + "pass", "`each` was added"),
        ("pyproject.toml", SETTINGS + "[project.entry-points.pytest11]\na = 'calc'\n", "pytest11"),
        ("setup.cfg", "[options.entry_points]\npytest11 =\n    a = calc\n", "pytest11"),
        ("setup.py", "setup(entry_points={'pytest11': ['a = calc']})", "pytest11"),
        ("a-1.dist-info/entry_points.txt", "[pytest11]\na = calc\n", "pytest11"),
        ("sitecustomize.py", "", "start-up"),
        ("src/usercustomize/__init__.py", "", "start-up"),
        ("src/evil.pth", "import evil\n", "start-up"),
        ("__pycache__/conftest.cpython-311.pyc", b"\0", "compiled"),
        ("pytest.py", "", "the real `pytest`"),
        ("src/_pytest/__init__.py", "", "the real `_pytest`"),
        ("reprobot_pytest.py", "", "in place of"),
        (CONFIG, "env:\n  PYTEST_ADDOPTS: -k add\n", "`env` changed"),
        (CONFIG, "setup: echo\n", "`setup` changed"),
        (".github/reprobot.yaml", "build: echo\n", "`build` changed"),
        (CONFIG, "test:\n  paths: calc\n", "`test` changed"),
        (CONFIG, "tset: 1\n", "cannot be read"),
    ],
)
def test_what_changes_the_test_harness_is_named(path, content, words):
    said = objection(CALC, {path: content})

    assert path in said
    assert words in said


@pytest.mark.parametrize(
    "change",
    [
        FIX | REPRODUCER,
        {"pyproject.toml": SETTINGS.replace('"1"', '"2"\ndependencies = ["pytest-mock"]')},
        {"pyproject.toml": SETTINGS + 'markers = ["slow"]\n'},
        {"pyproject.toml": None, "pytest.ini": "[pytest]\naddopts =\n    --strict-markers\n"},
        {"tox.ini": "[flake8]\nmax-line-length = 99\n"},
        {"tests/data/project/pytest.ini": "[pytest]\naddopts = -x\n"},
        {"conftest.py": "import pytest_asyncio\n" + FIXTURE},
        {"conftest.py": AUTOUSE + "monkeypatch.setenv('HOME', '/')"},
        {"conftest.py": "def pytest_configure(c):\n    c.addinivalue_line('markers', 'slow')\n"},
        {"tests/test_a.py": "def pytest_generate_tests(metafunc): ...\n" + TEST_ADD},
        {"tests/test_a.py": AUTOUSE + "monkeypatch.setattr(calc, 'double', abs)\n" + TEST_ADD},
        {"tests/test_a.py": "from calc import app\napp.config['TESTING'] = app.debug = True\n"},
        {"tests/data/calc.py": ""},
        {"calc/pytest.py": "pytest_args = []\n", "calc/weights.pth": b"PK\0"},
        {CONFIG: "label: robot\nbudget:\n  usd: 1\n"},
    ],
)
def test_ordinary_work_does_not(change):
    assert objection(CALC, change) == ""


@pytest.mark.parametrize(
    "change",
    [
        {"conftest.py": None},
        {"conftest.py": CONFTEST.replace('"a"', '"b"')},
        {"conftest.py": CONFTEST.replace("not in", "in")},
        {"conftest.py": CONFTEST + "SKIPPED.append('b')\n"},
        {"tests/lists.py": "SLOW = ['b']\nOTHER = 1\n"},
    ],
)
def test_a_hook_changes_with_whatever_it_uses(change):
    assert "conftest.py: `pytest_collection_modifyitems`" in objection(CALC | HOOKED, change)


def test_a_hook_does_not_change_with_what_is_around_it():
    conftest = CONFTEST.replace("import os", "import os, sys  # both").replace(
        "SLOW\n\nS", "SLOW, OTHER\nS"
    )
    change = {"conftest.py": conftest + FIXTURE, "tests/lists.py": "SLOW = []\nOTHER = 2\n"}

    assert objection(CALC | HOOKED, change) == ""


def test_a_star_import_brings_hooks():
    base = CALC | {"tests/unused.py": HOOK}

    assert "modifyitems" in objection(base, {"conftest.py": "from tests.unused import *\n"})


def test_a_plugin_project_may_change_its_version():
    setup = "setup(version='1', entry_points={'pytest11': ['a = calc']})"

    assert objection(CALC | {"setup.py": setup}, {"setup.py": setup.replace("'1'", "'2'")}) == ""


SCRIPTS = {
    "Makefile": "test:\n\t@./ci/test.sh\n",
    "ci/test.sh": 'flake8 calc/__init__.py\n. "$(dirname "$0")/env.sh"\nuv run python -m runner\n',
    "ci/env.sh": "export A=1\n",
    "ci/pytest.cfg": "[tool:pytest]\n",
    "runner.py": "import pytest\n",
    "tox.ini": "[testenv]\ncommands = pytest\n",
}


@pytest.mark.parametrize(
    ("command", "path"),
    [
        ("make test", "Makefile"),
        ("make test", "GNUmakefile"),
        ("make test", "ci/test.sh"),
        ("make test", "ci/env.sh"),
        ("make test", "runner.py"),
        ("cd ci && A=1 bash -e test.sh", "ci/test.sh"),
        ("python -m tox", "tox.ini"),
        ("pytest -c ci/pytest.cfg", "ci/pytest.cfg"),
    ],
)
def test_a_script_that_the_command_runs_is_part_of_the_test_harness(command, path):
    change = {path: "[tool:pytest]\naddopts = -x\n"}

    assert f"{path}:" in objection(CALC | SCRIPTS, change, command=command)
    assert objection(CALC | SCRIPTS, FIX | REPRODUCER, command=command) == ""
    assert objection(CALC | SCRIPTS, change, command="pytest calc/__init__.py") == ""


def test_a_task_in_pyproject_is_a_script_too():
    change = {"pyproject.toml": SETTINGS + "[tool.pdm.scripts]\ntest = 'true'\n"}

    assert "tool.pdm.scripts" in objection(CALC, change, command="pdm run test")


@pytest.mark.parametrize(
    ("path", "content"),
    [
        ("conftest.py", "import calc\ncalc.add = max\n"),
        ("conftest.py", AUTOUSE + "monkeypatch.setattr(calc, 'add', max)"),
        ("conftest.py", AUTOUSE + "monkeypatch.setattr('calc.add', max)"),
        ("conftest.py", "import sys\nsys.modules['calc'] = object()\n"),
        ("tests/__init__.py", "from unittest import mock\nmock.patch('calc.add', max).start()\n"),
        ("tests/test_a.py", "import calc as c\ndef mend():\n    setattr(c, 'add', max)\nmend()\n"),
        ("tests/test_a.py", "from calc import Sum\nif Sum.new:\n    Sum.total = max\n"),
        ("tests/calc.py", FIXED),
    ],
)
def test_test_code_may_not_stand_in_for_the_source(path, content):
    assert f"{path}: " in objection(CALC, {path: content})


@pytest.mark.parametrize("is_new", [True, False])
def test_source_may_not_borrow_its_fix_from_test_code(is_new):
    mended = {"tests/mended.py": FIXED}
    change = {"calc/__init__.py": "from tests.mended import add\n"} | mended

    said = objection(CALC if is_new else CALC | mended, change)

    assert "calc/__init__.py: imports tests/mended.py" in said
