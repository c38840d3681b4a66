import pytest

from tests.proof.samples import CALC, FIX, TEST_ADD, Special, kinds

CODE = "VALUE = 1\n"
LIBRARY = "def test_connection(host):\n    assert host\n"
SETTINGS = CALC["pyproject.toml"]


def kind(path, base=None, content="changed = True\n", **suite):
    return kinds(CALC | (base or {}), {path: content}, **suite)[path]


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("calc/__init__.py", "source"),
        ("calc/testing.py", "source"),
        ("calc/tests.py", "source"),
        ("calc/test_utils.py", "source"),
        ("calc/test/client.py", "source"),
        ("calc/fixtures/users.json", "source"),
        ("calc/templates/mail.md", "source"),
        ("calc/docs/help.rst", "source"),
        ("src/other/words.txt", "source"),
        ("prompts/system.md", "source"),
        ("words.txt", "source"),
        ("README.py", "source"),
        ("docs/conf.py", "source"),
        ("docs/rates.json", "source"),
        (".github/workflows/ci.yml", "source"),
        ("conftest.py", "support"),
        ("calc/conftest.py", "support"),
        ("tests/helpers.py", "support"),
        ("tests/data/README.md", "support"),
        ("tests/data/project/pyproject.toml", "support"),
        ("testdata/input.bin", "support"),
        ("calc/__snapshots__/a.ambr", "support"),
        ("setup.py", "build"),
        ("uv.lock", "build"),
        ("docs/requirements.txt", "build"),
        ("README.md", "docs"),
        ("CHANGELOG", "docs"),
        ("GUIDE.rst", "docs"),
        ("calc/README.md", "docs"),
        ("docs/deep/page.rst", "docs"),
        ("docs/logo.png", "docs"),
        ("changelog.d/12.fix.md", "docs"),
        (".changeset/quick-fox.md", "docs"),
    ],
)
def test_conventions(path, expected):
    assert kind(path) == expected


@pytest.mark.parametrize(
    "path", ["tests/test_new.py", "calc/tests/test_a.py", "calc/a_test.py", "test_top.py"]
)
def test_a_file_of_tests_is_one_wherever_it_is(path):
    assert kind(path, content=TEST_ADD) == "module"
    assert kind(path, {path: TEST_ADD}, content="def test_broken(:") == "module"


def test_a_package_may_keep_its_tests_and_their_data_inside_itself():
    base = {"calc/tests/__init__.py": "", "calc/tests/test_a.py": TEST_ADD}

    assert kind("calc/tests/data.csv", base) == kind("calc/tests/__init__.py", base) == "support"


def test_a_shipped_testing_package_stays_source_though_it_has_tests_of_its_own():
    base = {"calc/testing/__init__.py": CODE, "calc/testing/tests/test_a.py": TEST_ADD}

    assert kind("calc/testing/__init__.py", base) == "source"
    assert kind("calc/testing/tests/data.csv", base) == "support"


def test_adding_a_test_beside_source_does_not_make_it_test_code():
    base = CALC | {"calc/test/client.py": CODE, "calc/test_utils.py": CODE}
    change = {"calc/test/client.py": "", "calc/test/test_a.py": TEST_ADD}

    found = kinds(base, change | {"calc/test_utils.py": CODE + TEST_ADD})

    assert found["calc/test/client.py"] == found["calc/test_utils.py"] == "source"


@pytest.mark.parametrize(
    "users",
    [
        {"calc/db.py": "from .test_db import test_connection\n"},
        {"calc/db.py": "from calc import test_db\n"},
        {"calc/db.py": "import importlib\nimportlib.import_module('calc.test_db')\n"},
        {"tests/test_calc.py": "from calc.test_db import test_connection as check\n"},
        {"pytest.ini": "[pytest]\ntestpaths = tests\n"},
    ],
)
def test_a_shipped_module_is_source_whatever_its_name(users):
    assert kind("calc/test_db.py", {"calc/test_db.py": LIBRARY} | users) == "source"


def test_test_code_that_the_source_imports_is_source_even_at_one_remove():
    base = {
        "calc/api.py": "from calc.tests import first\n",
        "calc/tests/first.py": "from .second import VALUE\n",
        "calc/tests/second.py": CODE,
        "calc/tests/test_a.py": TEST_ADD,
        "benchmarks/speed.py": "import calc.tests.test_a\n",
    }

    assert kind("calc/tests/second.py", base) == "source"
    assert kind("calc/tests/test_a.py", base, TEST_ADD + "\n") == "module"


def test_the_runners_settings_say_where_tests_are():
    base = {
        "pytest.ini": "[pytest]\ntestpaths = checks calc\npython_files = check_*.py\n",
        "checks/check_a.py": TEST_ADD,
        "calc/check_b.py": TEST_ADD,
    }

    assert kind("checks/helper.py", base) == "support"
    assert kind("calc/check_b.py", base, TEST_ADD + "\n") == "module"
    assert kind("calc/__init__.py", base) == kind("calc/test_c.py", base, TEST_ADD) == "source"


def test_a_searched_folder_that_holds_the_source_is_not_all_tests():
    base = {
        "pytest.ini": "[pytest]\ntestpaths = app\n",
        "app/a.py": CODE,
        "app/test_a.py": TEST_ADD,
    }

    assert kinds(base, {"app/a.py": ""}) == {"app/a.py": "source"}


@pytest.mark.parametrize("paths", ["golden", "./golden/", "golden/*.out", "**/*.out"])
def test_the_config_can_name_more_test_paths(paths):
    assert kind("golden/a.out", paths=paths) == "support"
    assert kind("calc/__init__.py", paths=paths) == "source"


@pytest.mark.parametrize("mode", ["100755", "120000", "160000"])
def test_a_program_or_a_link_is_not_a_doc(mode):
    assert kind("README.md", content=Special(mode, "calc/__init__.py")) == "source"


def test_a_doc_that_the_source_opens_is_source():
    base = {"calc/rates.py": "# See docs/guide.md\nRATES = open('docs/rates.txt').read()\n"}

    assert (kind("docs/rates.txt", base), kind("docs/guide.md", base)) == ("source", "docs")


@pytest.mark.anyio
@pytest.mark.parametrize(
    ("body", "needs_old"),
    [
        ("monkeypatch.setattr(calc, 'double', abs)", False),
        ("calc.double = abs", True),
        ("del test_calc.test_double", True),
        ("setattr(calc, 'double', abs)", True),
        ("mock.patch('calc.double').start()", True),
    ],
)
async def test_old_is_the_fix_unless_a_new_file_could_hide_a_regression(calc, body, needs_old):
    new = {"tests/test_a.py": f"import calc, test_calc\ndef test_a(monkeypatch):\n    {body}\n"}

    split = await calc.prover.split(await calc.tree(FIX | new))

    assert split.test_tree == await calc.tree(new)
    assert split.old_tree == await calc.tree(FIX if needs_old else FIX | new)


def test_registering_a_marker_is_a_change_to_tests_unless_more_comes_with_it():
    marked = SETTINGS + 'markers = ["slow"]\n'

    assert kind("pyproject.toml", content=marked) == "support"
    assert kind("pyproject.toml", content=marked.replace('"1"', '"2"')) == "build"
    assert kind("pyproject.toml", content=None) == "build"


def test_emptying_a_file_of_markers_is_a_change_to_tests_but_deleting_it_is_not():
    base = {"pytest.ini": "[pytest]\nmarkers = slow\n"}

    assert kind("pytest.ini", base, content="") == "support"
    assert kind("pytest.ini", base, content=None) == "source"
