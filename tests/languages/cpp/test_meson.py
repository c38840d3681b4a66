from pathlib import Path

import pytest

from bot.config import Config, parse_config
from bot.languages.cpp.cmake import ListfileVersions
from bot.languages.cpp.meson import statements
from bot.languages.cpp.meson_report import read_log, read_targets, read_tests
from bot.languages.detect import recipe_for
from tests.languages.base.fetched import ROOT
from tests.proof.samples import objection

RECORDED = Path(__file__).parent / "recorded"
BUILD = "project('a', 'c')\nlib = library('a', 'a.c')  # it's (\ntest('a', find_program('true'))\n"
PROJECT = {"meson.build": BUILD, "meson.options": "option('tests', type: 'feature')"}


def test_recorded_tests_are_named_by_their_files():
    def rank(path):
        return 0 if path.startswith("tests/") else 2

    targets = read_targets((RECORDED / "meson_targets.json").read_bytes())
    listing = (RECORDED / "meson_tests.json").read_bytes()
    tests = read_tests(listing, targets, ROOT, rank, "meson.build")
    cases = read_log((RECORDED / "meson_log.jsonl").read_bytes(), tests)
    assert {case.name: case.status for _, case in cases} == {
        "tests/small_test.c::small": "passed",
        "meson.build::hangs_ (a+b)": "failed",
        "meson.build::waits": "skipped",
        "tests/cases.sh::cases": "failed",
        "tests/cases.sh::cases::good": "passed",
        "tests/cases.sh::cases::bad": "failed",
    }


def test_a_command_that_only_tests_is_given_a_build_with_tests_on():
    [suite] = recipe_for(PROJECT, parse_config(b"test: {command: meson test -C out}")).suites
    assert (suite.runner, suite.command) == (
        "meson",
        "meson setup out --buildtype=debug -Db_ndebug=false -Dtests=enabled && meson test -C out",
    )


@pytest.mark.parametrize(("lists", "runner"), [("enable_testing()", "ctest"), ("", "meson")])
def test_cmake_comes_first_if_it_has_tests(lists, runner):
    assert recipe_for(PROJECT | {"CMakeLists.txt": lists}, Config()).suites[0].runner == runner


def test_only_the_statements_about_tests_are_grafted():
    added = "if x\n  test('b',\n    lib)\nendif\n"
    fix = BUILD.replace("'a.c'", "'b.c'") + added
    versions = ListfileVersions(BUILD.encode(), fix.encode(), lambda _: False, statements)
    assert versions.grafted().decode() == BUILD + added


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("add_test_setup('a', is_default: true)", "how tests are run"),
        ("add_project_arguments('-DNDEBUG', language: 'c')", "`assert` off"),
        ("test('b', lib)  # NDEBUG", ""),
    ],
)
def test_tampering_is_refused(line, words):
    said = objection(PROJECT, {"meson.build": BUILD + line}, runner="meson")
    assert words in said if words else not said
