import pytest

from bot.languages.base.results import NoResult
from bot.redaction import Redactor
from tests.languages.base.recording import adapter
from tests.languages.go import projects
from tests.languages.go.projects import BUGGY, CALC, RECORDED, TESTS, case, suite
from tests.proof.samples import kinds, objection

MAIN = "func TestMain(m *testing.M) {\n\tif true {\n\t}\n\tos.Exit(m.Run())\n}\n"


# Go 1.19 wrote the second. Until 1.24, build errors were plain text between the events.
@pytest.mark.parametrize("name", ["medley", "medley-1.19"])
def test_subtests_duplicates_crashes_hangs_and_build_errors_are_distinguished(name):
    projects.check_unusual_tests(RECORDED.results(name))


def test_only_a_package_of_the_repositorys_own_is_a_missing_name():
    projects.check_unloadable(RECORDED.results("unloadable"))


def test_a_package_that_never_ends_gives_no_result():
    lines = RECORDED.report("medley").splitlines(keepends=True)
    ending = b'"Action": "pass", "Package": "example.test/calc"}'

    with pytest.raises(NoResult, match=r"cut short in the package example\.test/calc"):
        adapter("go").read(b"".join(line for line in lines if ending not in line))


def test_a_failures_message_is_redacted():
    report = RECORDED.report("medley").replace(b"boom", b"correct-horse-battery")

    results = adapter("go", Redactor(["correct-horse-battery"])).read(report)

    message = results.tests["crash/a_test.go::TestPanics0"].message
    assert (message[:6], "horse" in message) == ("panic:", False)


@pytest.mark.parametrize(
    ("path", "kind"),
    [
        ("a/b_test.go", "module"),
        ("a/testdata/b_test.go", "support"),
        ("a/out.golden", "support"),
        ("internal/testutil/fake.go", "support"),
        ("vendor/x/tests/a.go", "source"),
        ("latest/a.go", "source"),
        ("a/go.sum", "build"),
    ],
)
def test_files_are_recognised_by_their_paths(path, kind):
    assert kinds(CALC, {path: "package a\n"}, runner="go") == {path: kind}


def test_test_support_that_the_product_imports_or_embeds_is_source():
    base = CALC | {
        "use.go": 'package calc\nimport (\n\tm "example.test/calc/mocks" // (a)\n)\n',
        "mocks/a.go": 'package mocks\nimport "example.test/calc/test"\n//go:embed testdata\n',
        "other_test.go": suite("", "example.test/calc/testutil"),
    }
    change = dict.fromkeys(["test/a.go", "mocks/testdata/rates", "testutil/a.go"], "new")

    assert kinds(base, change, runner="go") == {
        "test/a.go": "source",
        "mocks/testdata/rates": "source",
        "testutil/a.go": "support",
    }


@pytest.mark.parametrize(
    ("base", "change"),
    [
        ({}, {"main_test.go": suite(MAIN)}),
        ({"main_test.go": suite(MAIN)}, {"main_test.go": suite(MAIN.replace("m.Run()", "0"))}),
        ({"main_test.go": suite(MAIN)}, {"main_test.go": None}),
    ],
)
def test_a_change_to_test_main_changes_the_test_harness(base, change):
    assert "main_test.go: `TestMain`" in objection(CALC | base, change, runner="go")


@pytest.mark.parametrize(
    "change",
    [
        {"main_test.go": suite(MAIN.replace("{\n", "{ // }\n") + case("New"))},
        {"main_test.go": None, "calc_test.go": TESTS + MAIN},
        {"fresh/main_test.go": suite(MAIN)},
        {"calc.go": BUGGY + "// Not testing.Testing().\n"},
    ],
)
def test_comments_moves_and_a_new_packages_test_main_are_fine(change):
    assert objection(CALC | {"main_test.go": suite(MAIN)}, change, runner="go") == ""


def test_source_that_asks_whether_it_is_being_tested_is_refused():
    change = {"calc.go": BUGGY + "var cheat = testing.Testing()\n"}

    assert "calc.go: the source asks" in objection(CALC, change, runner="go")


def test_the_command_for_a_person_names_the_tests_and_their_packages():
    runner = adapter("go", command="go test -race ./...", path="svc")
    tests = ["svc/a/x_test.go::TestA/b c", "svc/a/x_test.go::TestB", "other/x_test.go::TestC"]

    assert runner.command(tests) == "(cd svc && go test -race -run '^(TestA|TestB)$' ./a/...)"
    assert runner.command(tests[2:]) == ""
    assert adapter("go", command="make test").command(tests) == "make test"
