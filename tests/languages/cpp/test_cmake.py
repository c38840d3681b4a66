from textwrap import dedent

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.config import Suite
from bot.languages.cpp.cmake import ListfileVersions
from bot.languages.cpp.runner import CTest
from bot.redaction import Redactor
from tests.proof.samples import kinds, objection

LISTS = "CMakeLists.txt"
BASE = "project(sum)\nadd_library(sum sum.c)  # the library\n"


def versions(base, fix):
    return ListfileVersions(
        dedent(base).encode(), dedent(fix).encode(), lambda p: p.startswith("qa/")
    )


@pytest.mark.parametrize(
    "registration",
    [
        "enable_testing()\nadd_subdirectory(tests)\n",
        "# Why.\nadd_executable(big qa/big.c)\ntarget_link_libraries(big sum)\n",
        "add_executable(big ${CMAKE_CURRENT_SOURCE_DIR}/qa/big.c)\n",
        'ADD_TEST(NAME "a ) b" COMMAND [[x(]])\n',
        "if(BUILD_TESTING)\n  find_package(Threads)\nelse()\n  message(off)\nendif()\n",
        "foreach(n a b)\n  add_executable(${n} ${n}.c)\n  add_test(${n} ${n})\nendforeach()\n",
        "add_unit_test(big)\n",
    ],
)
def test_a_registration_is_taken_without_the_rest_of_the_fix(registration):
    fix = BASE.replace("sum.c", "sum.c more.c") + "add_executable(latest main.c)\n" + registration
    assert versions(BASE, fix).grafted().decode() == BASE + registration
    assert versions(fix, BASE).grafted().decode() == fix.removesuffix(registration)


def test_a_registration_lands_inside_the_block_that_it_shares():
    base = "if(TOP)\n  add_subdirectory(examples)\nendif()\n"
    fix = "set(A 1)\n" + base.replace("endif", "  add_test(a a)\nendif")
    assert versions(base, fix).grafted().decode() == fix.removeprefix("set(A 1)\n")


LINES = st.sampled_from(["add_test(a a)\n", "add_test(b b)\n", "set(A 1)\n", "set(B 2)\n"])
LISTFILES = st.recursive(
    LINES,
    lambda inner: (
        st.lists(inner, max_size=3).map("".join)
        | st.builds("if({})\n{}endif()\n".format, st.sampled_from(["A", "BUILD_TESTS"]), inner)
    ),
    max_leaves=6,
)


@given(LISTFILES, LISTFILES)
def test_a_graft_has_the_fixs_tests_and_all_the_rest_of_base(base, fix):
    grafted = versions(base, fix).grafted().decode()
    assert grafted.count("endif()") * 2 == grafted.count("if(")
    assert not versions(base, grafted).differ_otherwise
    assert not versions(fix, grafted).differ_in_tests


def test_a_file_in_which_only_registrations_changed_is_test_code():
    base = {LISTS: BASE}
    assert kinds(base, {LISTS: BASE + "add_test(a a)"}, runner="ctest") == {LISTS: "support"}
    both = {LISTS: BASE + "add_test(a a)\nset(A 1)"}
    sources = dict.fromkeys(["src/sum_test.cc", "tests/helper.h", "src/latest.c"], "")
    assert kinds(base, both | sources, runner="ctest") == {
        LISTS: "build",
        "src/sum_test.cc": "module",
        "tests/helper.h": "support",
        "src/latest.c": "source",
    }


@pytest.mark.parametrize(
    ("path", "addition", "is_refused"),
    [
        (LISTS, "add_compile_definitions(NDEBUG)", True),
        (LISTS, "set(CMAKE_BUILD_TYPE Release)", True),
        (LISTS, "set(CMAKE_CROSSCOMPILING_EMULATOR true)", True),
        (LISTS, "set(CMAKE_TEST_LAUNCHER true)", True),
        ("cmake/x.cmake", "function(add_test)\nendfunction()", True),
        ("CTestCustom.cmake.in", "", True),
        ("CMakePresets.json", "{}", True),
        (LISTS, "# NDEBUG\nadd_compile_options(-UNDEBUG)\nfind_package(ZLIB)", False),
    ],
)
def test_a_change_may_not_alter_how_tests_are_run(path, addition, is_refused):
    suite = {"runner": "ctest", "command": "ctest --preset ci"}
    assert (path in objection({LISTS: BASE}, {path: BASE + addition}, **suite)) == is_refused


def test_the_command_for_a_person_selects_by_escaped_name():
    runner = CTest(Suite(runner="ctest", command="ctest", path="c"), {}, Redactor())
    assert runner.command(["c/CMakeLists.txt::a+b"]) == r"(cd c && ctest -R '^(a\+b)$')"
    assert runner.command(["other/test_a.py::b"]) == ""
