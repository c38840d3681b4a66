"""Tests of the Maven adapter, replaying output recorded from Maven 3.8 and Surefire 2.22."""

from pathlib import Path

import pytest

from bot.languages.base.results import NoResult, Selection
from bot.languages.java.runner import pattern_for
from tests.proof.detected import CONFIG, detected, results_of, statuses

pytestmark = pytest.mark.anyio

RECORDED = {path.name: path.read_bytes() for path in (Path(__file__).parent / "recorded").iterdir()}
A, B, C, NEW = (f"src/test/java/p/{name}Test.java" for name in ("A", "B", "C", "New"))
FILES = {
    CONFIG: "setup: []\ntest: {runner: maven, command: sh replay}",
    **dict.fromkeys([A, B, C], ""),
    **{f"recorded/{name}": data for name, data in RECORDED.items()},
}
REPORTS = "mkdir -p target/surefire-reports; cp recorded/*.xml target/surefire-reports\n"


def replay(name, *, before=""):
    return {"replay": f'{before}sed "s#/repo#$PWD#g" recorded/{name}.txt'}


@pytest.fixture
async def bench(tmp_path, run_context):
    return await detected(tmp_path, run_context, FILES, needs={})


async def test_each_method_has_its_file_and_a_broken_class_or_a_crash_is_named(bench):
    results = await results_of(bench, replay("crash", before=REPORTS))

    assert statuses(results) == {
        f"{A}::a": "passed",
        f"{A}::In::a": "passed",
        f"{A}::b": "failed",
        f"{A}::c": "skipped",
        f"{A}::p{{int}}[1]": "passed",
        f"{A}::p{{int}}[2]": "passed",
        f"{C}::(whole class)": "failed",
    }
    assert "expected: <1> but was: <2>" in results.tests[f"{A}::b"].message
    assert results.hidden_by(f"{B}::a").cause == "other"
    assert results.died_in == f"{C}::(whole class)"


async def test_a_compile_error_hides_the_modules_tests_and_says_what_kind_it_is(bench):
    for name, cause in (("missing-name", "missing_name"), ("syntax", "syntax")):
        error = (await results_of(bench, replay(name))).hidden_by(f"{A}::a")
        assert (error.file, error.cause) == (NEW, cause)


async def test_a_failed_build_or_a_report_from_before_is_no_result(bench):
    with pytest.raises(NoResult, match=r"build failed: .*Could not resolve dependencies"):
        await results_of(bench, replay("unresolved", before=REPORTS))
    old = {"target/surefire-reports/TEST-p.ATest.xml": RECORDED["TEST-p.ATest.xml"], "replay": ""}
    with pytest.raises(NoResult, match="wrote no report"):
        await results_of(bench, old)


def test_tests_are_selected_by_class_and_what_has_run_is_left_out():
    assert pattern_for(Selection()) == pattern_for(Selection(frozenset({"core"}))) == ""
    done = {f"{B}::hangs", f"{C}::(whole class)", *(f"{A}::p(int)[{n}]" for n in range(9))}
    assert pattern_for(Selection(frozenset({f"{B}::a"}), frozenset(done))) == (
        "BTest,BTest$*,!p/ATest,!p/BTest#hangs,!p/CTest"
    )
