"""Tests of the CTest adapter, replaying output recorded from version 3.25."""

from pathlib import Path

import pytest

from bot.languages.base.results import NoResult, Selection
from bot.languages.cpp.report import read_failures, read_listing
from tests.proof.detected import CONFIG, detected, results_of, statuses
from tests.proof.samples import Special

pytestmark = pytest.mark.anyio

RECORDED = {path.name: path.read_bytes() for path in (Path(__file__).parent / "recorded").iterdir()}
PLAY = '#!/bin/sh\nplay() { sed "s#/repo#$HOME/repo#g" "$HOME/repo/recorded/$1"; }\n'
CMAKE = '[ "$1" != --build ] || { play build.txt; exit 2; }\n'
CTEST = """case $3 in
  --show-only=json-v1) play listing.json ;;
  --output-junit) play report.xml >"$4"; play run.txt ;;
esac
"""
TOOLS = {"bin/cmake": Special("100755", PLAY + CMAKE), "bin/ctest": Special("100755", PLAY + CTEST)}
FILES = {
    CONFIG: """
        env: {PATH: "$HOME/repo/bin:$PATH"}
        test: {command: cmake --build build && ctest --test-dir build}
    """,
    "build/CMakeCache.txt": "CMAKE_HOME_DIRECTORY:INTERNAL=.\n",
    **{f"recorded/{name}": data for name, data in RECORDED.items()},
    **{f"build/.cmake/api/v1/reply/{n}": d for n, d in RECORDED.items() if n.startswith("target")},
}
LISTS = "tests/CMakeLists.txt"


async def test_what_built_has_a_result_and_what_did_not_has_a_cause(tmp_path, run_context):
    bench = await detected(tmp_path, run_context, FILES, needs={})

    results = await results_of(bench, TOOLS)

    assert statuses(results) == {
        f"{LISTS}::small": "passed",
        f"{LISTS}::hangs (a)": "failed",
        f"{LISTS}::coloured": "failed",
        f"{LISTS}::off": "skipped",
    }
    assert results.tests[f"{LISTS}::hangs (a)"].message == "Timeout"
    assert results.tests[f"{LISTS}::coloured"].message == "red\nFailed"
    assert [(error.file, error.cause, error.hides) for error in results.load_errors] == [
        ("tests/typo_test.c", "syntax", f"{LISTS}::"),
        ("tests/unlinked_test.c", "missing_name", f"{LISTS}::"),
    ]
    by_file = await results_of(bench, TOOLS, Selection(frozenset({"tests/small_test.c"})))
    assert statuses(by_file) == {f"{LISTS}::small": "passed"}
    with pytest.raises(NoResult, match="cut short"):
        await results_of(bench, TOOLS | {"recorded/report.xml": RECORDED["report.xml"][:400]})


@pytest.mark.parametrize(
    ("error", "cause"),
    [
        ("error: 'twice' is not a member of 'sum'", "missing_name"),
        ("error: use of undeclared identifier 'twice'", "missing_name"),
        ("fatal error: sum/twice.h: No such file or directory", "missing_name"),
        ("error: too many arguments to function 'sum'", "other"),
        ("error: static assertion failed", "other"),
    ],
)
def test_only_a_name_that_does_not_exist_yet_is_a_missing_name(error, cause):
    output = f"t.cc:1:2: {error}\nt.cc:2:2: error: expected ';'\n"
    output += "make[2]: *** [CMakeFiles/t.dir/build.make:76: CMakeFiles/t.dir/t.cc.o] Error 1\n"
    assert [(each.target, each.cause) for each in read_failures(output)] == [("t", cause)]


def test_a_listing_that_is_cut_short_is_no_result_and_one_that_loops_ends():
    with pytest.raises(NoResult, match="list of tests cannot be read"):
        read_listing(RECORDED["listing.json"][:-9], "/repo")
    loop = b'{"backtraceGraph": {"nodes": [{"file": 7, "parent": 0}]},'
    [test] = read_listing(loop + b'"tests": [{"name": "a", "backtrace": 0}]}', "/repo")
    assert (test.name, test.listfile) == ("a", "")
