"""Tests of the adapter with the real pytest, one run at a time."""

import re
import subprocess
import sys

import pytest

from bot.config import Suite
from bot.languages.base.results import EVERYTHING, NoResult, Selection
from bot.languages.runners import runners_for
from bot.proof import TimeLimits
from bot.proof.running.trials import NamedTree, TreeTester
from bot.workspace import Recipe
from tests.calc import PYTEST
from tests.timing import with_enough_time

pytestmark = pytest.mark.anyio


@pytest.fixture
def run(calc):
    async def run(files, command=PYTEST, names=None, limits=None):
        workspace = calc.workspace
        recipe = Recipe(suites=(Suite(command=command),))
        trials = TreeTester(
            workspace, runners_for(recipe, workspace.redact), limits or TimeLimits()
        )
        tree = await calc.tree({"tests/test_calc.py": None} | files)
        selection = EVERYTHING if names is None else Selection(frozenset(names))
        return await trials.run(NamedTree(tree, "here"), selection)

    return run


def statuses(results):
    return {test.id.rpartition("::")[2]: test.status for test in results.tests.values()}


async def test_ids_are_what_pytest_prints_and_select_exactly_those_tests(run, tmp_path):
    source = r"""
import pytest

class TestOdd:
    @pytest.mark.parametrize("text", ["a b", "x::y", "[", "$(id) '\"", "\x1b[0m\n", "é/☃", "", ""])
    def test_text(self, text): ...

@pytest.mark.parametrize("number", range(3000))
def test_many(number): ...
"""
    (tmp_path / "test odd é_test.py").write_text(source)
    listing = subprocess.run(  # noqa: ASYNC221
        [sys.executable, "-m", "pytest", "--collect-only", "-q"],
        cwd=tmp_path,
        env={"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTHONUTF8": "1"},
        capture_output=True,
        encoding="utf-8",
    )
    printed = [line for line in listing.stdout.splitlines() if "::" in line]
    absent = [f"test odd é_test.py::test_gone[{number}]" for number in range(5_000)]
    files = {"test odd é_test.py": source, "test_other.py": "raise SystemExit"}

    results = await run(files, names=printed[:20] + absent)

    assert (len(printed), list(results.tests), results.load_errors) == (3_008, printed[:20], ())


async def test_only_a_test_that_runs_and_passes_has_passed(run):
    source = """
        import os, subprocess, sys, unittest, pytest

        @pytest.fixture
        def untidy():
            yield
            raise OSError("left over")

        def test_teardown(untidy): ...
        def test_fixture(absent): ...
        def test_no_exception():
            with pytest.raises(ValueError): ...
        @pytest.mark.xfail
        def test_xfail(): assert 0
        @pytest.mark.xfail
        def test_xpass(): ...
        def test_exit(): sys.exit(0)
        def test_colour(): assert [1] == [2]
        def test_sees_nothing_of_ours():
            assert "reprobot_" not in repr([os.environ.get("PYTEST_PLUGINS"), *os.environ]).lower()
            assert os.environ["PYTHONPATH"] == "src"
        class TestSub(unittest.TestCase):
            def test_subtests(self):
                for number in (0, 1):
                    with self.subTest(number):
                        self.assertTrue(number)
    """
    files = {"test_a.py": source, "test_b.py": "import pytest\npytest.importorskip('absent')\n"}

    results = await run(files, f"PYTHONPATH=src {PYTEST} --color=yes")

    failed = ["teardown", "fixture", "no_exception", "exit", "colour", "subtests"]
    assert statuses(results) == {
        **{f"test_{name}": "failed" for name in failed},
        **dict.fromkeys(["test_xfail", "test_xpass", "test_b.py"], "skipped"),
        "test_sees_nothing_of_ours": "passed",
    }
    messages = "\n".join(test.message for test in results.tests.values())
    assert "in teardown: OSError: left over" in messages
    assert "fixture 'absent' not found" in messages
    assert not re.search(r"\x1b|\[\d+m|/repo", messages)


async def test_the_repositorys_options_neither_stop_nor_shuffle_the_run(run):
    tests = "".join(f"def test_{number}(): assert {number}\n" for number in range(9))
    files = {
        "test_a.py": tests,
        "conftest.py": "import random\n"
        "def pytest_collection_modifyitems(items): random.shuffle(items)",
        ".pytest_cache/v/cache/lastfailed": '{"test_a.py::test_0": true}',
        "run.sh": f"{PYTEST} -x --lf --sw -p xdist.plugin -n 2; exit 0",
    }

    first, second = await run(files, "bash run.sh"), await run(files, "bash run.sh")

    assert list(first.tests) == list(second.tests)
    assert (len(first.having("passed")), len(first.having("failed"))) == (8, 1)


async def test_a_load_error_says_what_it_hides_and_why(run):
    files = {
        "test_name.py": "from calc import half\n",
        "test_attribute.py": "import calc\nCASES = [calc.half]\n",
        "test_typo.py": "CASES = [halv]\n",
        "test_syntax.py": "import helper\n",
        "helper.py": "def (",
        "deep/conftest.py": "import calc.absent\n",
        "deep/test_hidden.py": "def test_a(): ...\n",
        "test_fine.py": "def test_fine(): ...\n",
    }

    results = await run(files)

    assert {error.hides: (error.cause, error.file) for error in results.load_errors} == {
        "test_name.py::": ("missing_name", "test_name.py"),
        "test_attribute.py::": ("missing_name", "test_attribute.py"),
        "test_typo.py::": ("other", "test_typo.py"),
        "test_syntax.py::": ("syntax", "helper.py"),
        "deep/": ("missing_name", "deep"),
    }
    assert statuses(results) == {"test_fine": "passed"}


async def test_a_test_that_hangs_or_kills_the_runner_fails_and_hides_no_other(run):
    source = """
        import os, time, pytest

        def test_loops():
            while True: pass
        def test_swallows():
            try: time.sleep(60)
            except BaseException: pass
        def test_dies(): os._exit(0)
        def test_quits(): pytest.exit("done", returncode=0)
        def test_last(): ...
    """

    async def check(seconds):
        results = await run({"test_a.py": source}, limits=TimeLimits(test=seconds))

        assert [test.status for test in results.tests.values()] == ["failed"] * 4 + ["passed"]
        assert (
            f"timed out after {seconds:g} s\nat test_a.py:5"
            in results.tests["test_a.py::test_loops"].message
        )

    await with_enough_time(check, 0.7)


async def test_a_report_that_was_replaced_is_no_result(run):
    command = f"{PYTEST}; cd ~/.reprobot/pytest; rm report.jsonl; mkfifo report.jsonl"

    with pytest.raises(NoResult, match="report cannot be read"):
        await run({}, command)
