"""Tests of running only part of a suite, and of reusing the base's results."""

from dataclasses import replace

import pytest

from bot.config import Suite
from bot.languages.base.results import Result, Results, Selection
from bot.proof import Prover
from bot.proof.running.baseline import Scope, affected_packages, filter_to_suites, nearest_tests
from bot.proof.tampering import misplaced_tests
from tests.calc import PYTEST
from tests.proof.samples import CALC, FIX, REPRODUCER
from tests.timing import with_enough_time

pytestmark = pytest.mark.anyio

PACKAGES = {"p/a": (), "p/b": ("p/a",), "p/c": ("p/b",), "p/d": ()}
SUITES = ["p/a", "p/c", "p/d"]


def test_a_change_to_a_package_selects_it_and_all_that_depend_on_it():
    scope = affected_packages(["p/a/src/x.js"], PACKAGES, SUITES)
    assert scope.selection.names == {"p/a", "p/c"}
    assert "2 of 3 packages" in scope.extent


def test_a_change_outside_every_package_selects_everything():
    assert affected_packages(["p/a/x.js", "tsconfig.json"], PACKAGES, SUITES) == Scope()


def test_the_nearest_tests_are_the_changed_ones_and_those_named_like_the_source():
    modules = ["t/db/test_query.py", "t/web/test_forms.py", "t/db/test_index.py", "t/test_new.py"]
    scope = nearest_tests(["pkg/db/query.py", "t/test_new.py"], modules, 2)
    assert scope.selection.names == set(modules) - {"t/web/test_forms.py"}


async def test_a_suite_too_slow_for_its_limit_is_narrowed_and_says_so(bench, tmp_path):
    slow = {"tests/test_zoo.py": "import time\n\n\ndef test_zoo():\n    time.sleep(999)\n"}

    async def check(seconds):
        suite = Suite(runner="pytest", command=PYTEST, timeout=seconds)
        calc = await bench(CALC | slow, folder=tmp_path / str(seconds), suites=[suite])
        proof = await calc.prove(FIX | REPRODUCER)

        assert (proof.verdict, proof.still_passing) == ("proved", 2)
        assert "only the 2 of 3 files" in proof.extent

    await with_enough_time(check, 4)


async def test_a_second_run_on_the_same_snapshot_does_not_run_base_again(bench):
    calc = await bench(CALC)
    await calc.prover.check_base()
    second = Prover(replace(calc.workspace, from_cache=True))
    assert await second.passing_on_base() == 2
    assert calc.purposes.count("tests on base") == 1

    await Prover(calc.workspace).check_base()  # a new set-up may have installed other versions
    assert calc.purposes.count("tests on base") == 2


def test_a_package_at_the_root_keeps_its_own_results_and_no_others():
    ids = ["src/lib.rs::t", "a/src/lib.rs::t", "b/src/lib.rs::t"]
    results = Results.of(Result(each, "passed", "", each) for each in ids)
    assert (
        list(filter_to_suites(results, Selection(frozenset({".", "a"})), [".", "a", "b"]).tests)
        == ids[:2]
    )


def test_a_changed_file_of_tests_that_passed_for_source_is_refused():
    results = Results.of([Result("src/a.tests.js::t", "passed", "src/a.tests.js", "t")])
    assert "src/a.tests.js" in misplaced_tests(["src/a.tests.js"], results).detail
    assert misplaced_tests(["src/a.js"], results) is None
