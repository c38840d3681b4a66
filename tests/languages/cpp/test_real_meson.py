"""Tests with the real Meson, Ninja and GCC."""

from pathlib import Path

import anyio
import pytest

from bot.languages.base.results import Selection
from tests.languages.base.fetched import recording
from tests.proof.detected import detected, results_of, statuses
from tests.proof.samples import ids
from tests.repos import Repo

pytestmark = [pytest.mark.anyio, pytest.mark.runners]

RECORDED = Path(__file__).parent / "recorded"
SUM = "int sum(int a, int b) { return (a < 0 ? -a : a) + b; }\n"
AWKWARD = """
test('hangs: (a+b)', find_program('sleep'), args: '60', timeout: 1, suite: 'slow')
test('waits', find_program('sh'), args: ['-c', 'exit 77'])
test('cases', find_program('sh'), args: files('tests/cases.sh'), protocol: 'tap')
"""


def build_file(*tests, source="sum.c"):
    return f"""project('sum', 'c', default_options: ['b_ndebug=true'])
sum = library('sum', '{source}')
if get_option('tests')
  foreach name : {[*tests]}
    test(name, executable(name, 'tests' / name + '_test.c', link_with: sum))
  endforeach
endif
"""


def asserting(condition):
    return f"#include <assert.h>\nint sum(int, int);\nint main(void) {{ assert({condition}); }}\n"


PROJECT = {
    "meson.build": build_file("small"),
    "meson_options.txt": "option('tests', type: 'boolean', value: false)\n",
    "sum.c": SUM,
    "tests/small_test.c": asserting("sum(1, 2) == 3"),
}


async def test_a_new_test_is_registered_in_the_test_tree_and_a_new_source_file_is_not(
    tmp_path, run_context
):
    bench = await detected(tmp_path, run_context, PROJECT)
    test = {"tests/negative_test.c": asserting("sum(-1, 2) == 1")}
    fix = {"sum.c": None, "signed.c": "int sum(int a, int b) { return a + b; }\n"}
    listed = build_file("small", "negative", source="signed.c")

    proof = await bench.prove(test | fix | {"meson.build": listed})

    assert (proof.verdict, ids(proof)) == ("proved", ["tests/negative_test.c::negative"])
    assert "sum(-1, 2) == 1" in proof.reproducers[0].failure
    files = PROJECT | test | {"meson.build": build_file("small", "negative")}
    by_hand = Repo(tmp_path / "by-hand", files)
    ran = await anyio.run_process(["bash", "-c", proof.command], cwd=by_hand.path, check=False)
    assert b"1/1" in ran.stdout.partition(b"FAIL")[0]


async def test_no_stale_program_runs_and_a_missing_name_is_told_from_a_slip(tmp_path, run_context):
    bench = await detected(tmp_path, run_context, PROJECT)
    for path, text, cause in (
        ("sum.c", "int sum(int a, int b) { return c; }\n", "other"),
        ("tests/small_test.c", asserting("twice(2) == 4"), "missing_name"),
        ("tests/small_test.c", asserting("sum(1, 2) == "), "syntax"),
    ):
        results = await results_of(bench, {path: text})
        assert results.status("tests/small_test.c::small") == "unloaded"
        assert [(error.file, error.cause) for error in results.load_errors] == [(path, cause)]


async def test_hangs_skips_and_the_cases_in_tap_each_get_a_result(tmp_path, run_context):
    cases = "echo 1..2; echo ok 1 good; echo not ok 2 bad"
    files = PROJECT | {"meson.build": build_file("small") + AWKWARD, "tests/cases.sh": cases}
    bench = await detected(tmp_path, run_context, files)
    with recording(
        RECORDED,
        meson_tests="-tests.json",
        meson_targets="-targets.json",
        meson_log="logs/reprobot",
    ):
        results = await results_of(bench)
    assert statuses(results) == {
        "tests/small_test.c::small": "passed",
        "meson.build::hangs_ (a+b)": "failed",
        "meson.build::waits": "skipped",
        "tests/cases.sh::cases": "failed",
        "tests/cases.sh::cases::good": "passed",
        "tests/cases.sh::cases::bad": "failed",
    }
    only = await results_of(bench, None, Selection(frozenset({"tests/cases.sh::cases::bad"})))
    assert {test.file for test in only.tests.values()} == {"tests/cases.sh"}
