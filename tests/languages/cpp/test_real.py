"""Tests with the real CMake, Make, GCC and GoogleTest."""

import anyio
import pytest

from bot.languages.base.results import NoResult, Selection, TimeLimits
from tests.proof.detected import CONFIG, detected, results_of, statuses
from tests.proof.samples import ids, reasons_of
from tests.repos import Repo

pytestmark = [pytest.mark.anyio, pytest.mark.runners]

LISTS = """\
cmake_minimum_required(VERSION 3.21)
project(sum C)
option(SUM_BUILD_TESTS "Build the tests" OFF)
option(SUM_SIGNED "Allow negative numbers" OFF)
add_library(sum sum.c)
target_include_directories(sum PUBLIC .)
if(SUM_SIGNED)
  target_compile_definitions(sum PRIVATE SIGNED)
endif()
enable_testing()
"""
SUM = """\
int sum(int a, int b) {
#ifndef SIGNED
  if (a < 0) a = -a;
#endif
  return a + b;
}
"""
FIXED = "int sum(int a, int b) { return a + b; }\n"


def registered(*names):
    return "".join(
        f"if(SUM_BUILD_TESTS)\n  add_executable({name} tests/{name}_test.c)\n"
        f"  target_link_libraries({name} sum)\n  add_test(NAME {name} COMMAND {name})\nendif()\n"
        for name in names
    )


def asserting(condition):
    return f'#include <assert.h>\n#include "sum.h"\nint main(void) {{ assert({condition}); }}\n'


PROJECT = {
    "CMakeLists.txt": LISTS + registered("small"),
    "sum.h": "int sum(int a, int b);\n",
    "sum.c": SUM,
    "tests/small_test.c": asserting("sum(1, 2) == 3"),
}
NEGATIVE = {
    "CMakeLists.txt": LISTS + registered("small", "negative"),
    "tests/negative_test.c": asserting("sum(-1, 2) == 1"),
}


async def test_a_new_test_is_registered_in_the_test_tree_and_a_new_source_file_is_not(
    tmp_path, run_context
):
    bench = await detected(tmp_path, run_context, PROJECT)
    lists = NEGATIVE["CMakeLists.txt"].replace("sum sum.c", "sum signed.c")
    change = NEGATIVE | {"CMakeLists.txt": lists, "sum.c": None, "signed.c": FIXED}

    assert ids(await bench.reproduce(NEGATIVE)) == ["CMakeLists.txt::negative"]
    proof = await bench.prove(change)

    assert (proof.verdict, ids(proof)) == ("proved", ["CMakeLists.txt::negative"])
    assert "sum(-1, 2) == 1" in proof.reproducers[0].failure
    assert proof.still_passing == 1
    by_hand = Repo(tmp_path / "by-hand", PROJECT | NEGATIVE)
    ran = await anyio.run_process(["bash", "-c", proof.command], cwd=by_hand.path, check=False)
    assert b"1 tests failed out of 1" in ran.stdout


async def test_an_options_new_default_takes_effect_in_spite_of_the_cache(tmp_path, run_context):
    bench = await detected(tmp_path, run_context, PROJECT)
    lists = NEGATIVE["CMakeLists.txt"].replace('numbers" OFF', 'numbers" ON')
    results = await results_of(bench, NEGATIVE | {"CMakeLists.txt": lists})
    assert results.status("CMakeLists.txt::negative") == "passed"


async def test_unregistering_the_test_that_a_fix_breaks_does_not_hide_it(tmp_path, run_context):
    bench = await detected(tmp_path, run_context, PROJECT)
    lists = LISTS.replace("PUBLIC .", "PUBLIC . include") + registered("negative")
    broken = "int sum(int a, int b) { return 1; }\n"
    proof = await bench.prove(NEGATIVE | {"CMakeLists.txt": lists, "sum.c": broken})
    assert (proof.verdict, proof.regressions) == ("unproved", ("CMakeLists.txt::small",))


async def test_a_test_of_a_function_that_does_not_exist_yet_is_a_weaker_proof(
    tmp_path, run_context
):
    bench = await detected(tmp_path, run_context, PROJECT)
    proof = await bench.prove(
        {
            "CMakeLists.txt": LISTS + registered("small", "twice"),
            "tests/twice_test.c": asserting("twice(2) == 4"),
            "sum.h": PROJECT["sum.h"] + "int twice(int a);\n",
            "sum.c": SUM + "int twice(int a) { return 2 * a; }\n",
        }
    )
    assert (proof.verdict, ids(proof)) == ("proved", ["CMakeLists.txt::twice"])
    assert proof.reproducers[0].by_load_error


async def test_the_program_from_set_up_never_runs_for_code_that_does_not_compile(
    tmp_path, run_context
):
    bench = await detected(tmp_path, run_context, PROJECT)

    results = await results_of(bench, {"sum.c": "int sum(int a, int b) { return c; }\n"})
    assert results.status("CMakeLists.txt::small") == "unloaded"
    assert [(error.file, error.cause) for error in results.load_errors] == [("sum.c", "other")]

    typo = await bench.reproduce({"tests/small_test.c": asserting("sum(1, 2) == ")})
    assert "tests/small_test.c" in reasons_of(typo)["broken_test"]


AWKWARD = r"""
add_test(NAME "hangs (a+b) [x]" COMMAND sleep 60)
add_test(NAME crashes COMMAND sh -c "kill -SEGV $$")
add_test(NAME coloured COMMAND sh -c "printf '\\033[31mred\\033[0m'; exit 1")
add_test(NAME off COMMAND false)
set_tests_properties(off PROPERTIES DISABLED ON)
add_test(NAME twice COMMAND true)
add_subdirectory(tests)
"""


async def test_hangs_crashes_colours_and_awkward_names_each_get_their_own_result(
    tmp_path, run_context
):
    files = PROJECT | {
        "CMakeLists.txt": PROJECT["CMakeLists.txt"] + AWKWARD,
        "tests/CMakeLists.txt": "add_test(NAME twice COMMAND false)\n",
    }
    bench, limits = await detected(tmp_path, run_context, files), TimeLimits(test=3)
    hangs = "CMakeLists.txt::hangs (a+b) [x]"

    results = await results_of(bench, limits=limits)
    assert statuses(results) == {
        "CMakeLists.txt::small": "passed",
        hangs: "failed",
        "CMakeLists.txt::crashes": "failed",
        "CMakeLists.txt::coloured": "failed",
        "CMakeLists.txt::off": "skipped",
        # CTest places every test of a name where the last one is.
        "tests/CMakeLists.txt::twice": "passed",
        "tests/CMakeLists.txt::twice[2]": "failed",
    }
    assert results.tests[hangs].message == "Timeout"
    assert results.tests["CMakeLists.txt::coloured"].message == "red\nFailed"

    some = Selection(frozenset({hangs, "tests/CMakeLists.txt::twice[2]"}))
    assert statuses(await results_of(bench, None, some, limits)) == dict.fromkeys(
        some.names, "failed"
    )
    with pytest.raises(NoResult, match="the tests took more than 2 seconds") as slow:
        await results_of(bench, limits=TimeLimits(suite=2))
    assert slow.value.timed_out


async def test_tests_that_googletest_lists_are_proved_one_by_one(tmp_path, run_context):
    test = '#include <gtest/gtest.h>\nextern "C" int sum(int, int);\n'
    test += "TEST(Sum, Small) { EXPECT_EQ(sum(1, 2), 3); }\n"
    files = {
        "CMakeLists.txt": LISTS.replace("sum C", "sum C CXX") + "add_subdirectory(tests)\n",
        "sum.c": SUM,
        "tests/sum_test.cc": test,
        "tests/CMakeLists.txt": """
            find_package(GTest REQUIRED)
            add_executable(all_tests sum_test.cc)
            target_link_libraries(all_tests sum GTest::gtest_main)
            gtest_discover_tests(all_tests)
        """,
    }
    bench = await detected(tmp_path, run_context, files)
    more = test + "TEST(Sum, Negative) { EXPECT_EQ(sum(-1, 2), 1); }\n"
    proof = await bench.prove({"tests/sum_test.cc": more, "sum.c": FIXED})
    assert (proof.verdict, ids(proof)) == ("proved", ["tests/CMakeLists.txt::Sum.Negative"])


async def test_a_command_of_the_maintainers_own_may_build_elsewhere(tmp_path, run_context):
    command = "mkdir out && cd out && cmake .. -DSUM_BUILD_TESTS=ON && make && ctest -j2"
    bench = await detected(
        tmp_path, run_context, PROJECT | {CONFIG: f"test: {{command: {command}}}"}
    )
    results = await results_of(bench)
    assert statuses(results) == {"CMakeLists.txt::small": "passed"}
    assert results.tests["CMakeLists.txt::small"].file == "tests/small_test.c"
    with pytest.raises(NoResult, match="never ran `ctest`"):
        await results_of(bench, {"sum.c": "nonsense"})
