"""Tests of the adapter with the real unittest."""

import shlex
import subprocess
import sys

import pytest

from bot.config import Suite
from bot.languages.base.results import EVERYTHING, NoResult, Selection
from bot.languages.runners import runners_for
from bot.proof import TimeLimits
from bot.proof.running.trials import NamedTree, TreeTester
from bot.redaction import Redactor
from bot.workspace import Recipe
from tests.proof.samples import BUGGY, FIXED, ids
from tests.repos import Repo
from tests.timing import with_enough_time

pytestmark = pytest.mark.anyio

UNITTEST = f"{shlex.quote(sys.executable)} -m unittest"
SUMS = """
import unittest, calc

class Sums(unittest.TestCase):
    def test_add(self): self.assertEqual(calc.add(1, 2), 3)
    def test_add_more(self): self.assertEqual(calc.add(2, 2), 4)
"""


@pytest.fixture
def run(calc):
    async def run(files, command=UNITTEST, names=None, limits=None, path="."):
        recipe = Recipe(suites=(Suite(runner="unittest", command=command, path=path),))
        trials = TreeTester(calc.workspace, runners_for(recipe, Redactor()), limits or TimeLimits())
        tree = await calc.tree({"tests/test_calc.py": None} | files)
        selection = EVERYTHING if names is None else Selection(frozenset(names))
        return await trials.run(NamedTree(tree, "here"), selection)

    return run


def statuses(results):
    return {test.id.partition("::")[2] or test.id: test.status for test in results.tests.values()}


async def test_a_fix_is_proved_beside_a_test_that_already_fails(bench):
    base = SUMS + "    def test_old(self): self.fail()\n"
    suite = Suite(runner="unittest", command=f"{UNITTEST} discover -s tests")
    project = await bench({"calc.py": BUGGY, "tests/test_sums.py": base}, suites=[suite])
    new = "    def test_negative(self): self.assertEqual(calc.add(-1, 2), 1)\n"

    proof = await project.prove({"calc.py": FIXED, "tests/test_sums.py": base + new})

    assert (proof.verdict, ids(proof)) == ("proved", ["tests/test_sums.py::Sums::test_negative"])
    assert proof.already_failing == ("tests/test_sums.py::Sums::test_old",)


async def test_only_a_test_that_runs_and_passes_has_passed(run):
    source = r"""
        import os, sys, unittest

        class A(unittest.TestCase):
            def test_colour(self): raise Exception("\x1b[31mplain\x1b[0m")
            def test_exit(self): sys.exit(0)
            def test_cleanup(self): self.addCleanup(int, "x")
            def test_subtests(self):
                for number in (0, 1):
                    with self.subTest(number): self.assertTrue(number)
            @unittest.skip("later")
            def test_skip(self): ...
            @unittest.expectedFailure
            def test_xfail(self): self.fail()
            @unittest.expectedFailure
            def test_xpass(self): ...
            def test_runs_another(self):
                self.assertTrue(unittest.TestSuite([A("test_exit")]).run(unittest.TestResult()))
            def test_sees_nothing_of_ours(self):
                self.assertNotIn("REPROBOT_ORDERS", os.environ)
                self.assertEqual(os.environ["PYTHONPATH"], "src")
        class Unready(unittest.TestCase):
            @classmethod
            def setUpClass(cls): raise OSError("no database")
            def test(self): ...
        class Untidy(unittest.TestCase):
            @classmethod
            def tearDownClass(cls): raise OSError("left over")
            def test(self): ...
    """
    files = {"test_a.py": source, "test_b.py": "import unittest\nraise unittest.SkipTest('no')"}

    results = await run(files, f"PYTHONPATH=src {UNITTEST} --failfast --buffer; exit 0")

    assert statuses(results) == {
        **{f"A::test_{name}": "failed" for name in ("colour", "exit", "cleanup", "subtests")},
        **{f"A::test_{name}": "skipped" for name in ("skip", "xfail", "xpass")},
        **{f"A::test_{name}": "passed" for name in ("runs_another", "sees_nothing_of_ours")},
        "Unready::test": "failed",
        "Untidy::test": "failed",
        "test_b.py": "skipped",
    }
    assert results.tests["test_a.py::A::test_colour"].message == "Exception: plain\nat test_a.py:5"
    assert "no database" in results.tests["test_a.py::Unready::test"].message


async def test_ids_start_at_the_root_stay_apart_and_select_exactly_those_tests(run):
    source = r"""
        import doctest, unittest

        class Case(unittest.TestCase):
            def __init__(self, name, value=1):
                super().__init__(name)
                self.value = value
            def check(self): self.assertTrue(self.value)
        setattr(Case, "a 'b' \\d+ \n", Case.check)
        def shown():
            '''
            >>> 1
            1
            '''
        def load_tests(loader, tests, pattern):
            tests.addTests([Case("check", 1), Case("check", 0), Case("check", 1)])
            tests.addTests([Case("a 'b' \\d+ \n"), doctest.DocTestSuite(__name__)])
            return tests
    """
    files = {"api/test_a.py": source, "api/test_other.py": "raise ValueError"}
    expected = {
        "Case::check[2]": "failed",
        "Case::check[3]": "passed",
        "Case::a 'b' \\d+ \\n": "passed",
        "test_a.shown": "passed",
    }

    results = await run(files, names=[f"api/test_a.py::{name}" for name in expected], path="api")

    assert (statuses(results), results.load_errors) == (expected, ())


async def test_a_load_error_says_what_it_hides_and_why(run):
    files = {
        "test_name.py": "from calc import half\n",
        "test_typo.py": "CASES = [halv]\n",
        "test_syntax.py": "import helper\n",
        "helper.py": "def (",
        "deep/__init__.py": "import calc.absent\n",
        "deep/test_hidden.py": SUMS,
        "test_fine.py": SUMS,
    }

    results = await run(files)

    assert {error.hides: (error.cause, error.file) for error in results.load_errors} == {
        "test_name.py::": ("missing_name", "test_name.py"),
        "test_typo.py::": ("other", "test_typo.py"),
        "test_syntax.py::": ("syntax", "helper.py"),
        "deep/": ("missing_name", "deep/__init__.py"),
    }
    assert statuses(results) == {"Sums::test_add": "passed", "Sums::test_add_more": "passed"}


async def test_a_test_that_hangs_or_kills_the_runner_fails_and_hides_no_other(run):
    source = """
        import os, time, unittest

        class A(unittest.TestCase):
            def test_1_sleeps(self): time.sleep(60)
            def test_2_dies(self): os._exit(0)
            def test_3_interrupts(self): raise KeyboardInterrupt
            def test_4_last(self): ...
    """

    async def check(seconds):
        results = await run({"test_a.py": source}, limits=TimeLimits(test=seconds))

        assert [test.status for test in results.tests.values()] == ["failed"] * 3 + ["passed"]
        message = results.tests["test_a.py::A::test_1_sleeps"].message
        assert f"timed out after {seconds:g} s\nat test_a.py:5" in message

    await with_enough_time(check, 0.7)


async def test_a_command_that_hides_the_plugin_gives_no_result(run):
    with pytest.raises(NoResult, match=r"(?s)exited with 0 and unittest wrote no report.*OK"):
        await run({"test_a.py": SUMS}, UNITTEST.replace("-m", "-E -m"))


def test_the_command_for_a_person_runs_just_the_named_test(tmp_path):
    Repo(tmp_path, {"api/calc.py": BUGGY, "api/test_sums.py": SUMS})
    suite = Suite(runner="unittest", command=UNITTEST, path="api")
    (runner,) = runners_for(Recipe(suites=(suite,)), Redactor())

    command = runner.command(["api/test_sums.py::Sums::test_add"])

    done = subprocess.run(command, shell=True, cwd=tmp_path, capture_output=True, text=True)
    assert "Ran 1 test " in done.stderr
