"""Sample Go modules: one with a bug, and one with many kinds of unusual test."""

from pathlib import Path

from tests.languages.base.recording import Recordings

RECORDED = Recordings("go", Path(__file__).parent / "recorded")


def suite(body, *imports, package="calc"):
    paths = "".join(f'import "{path}"\n' for path in ("testing", *imports))
    return f"package {package}\n\n{paths}\n{body}\n"


def case(name, body=""):
    return f"func Test{name}(t *testing.T) {{ {body} }}\n"


def check(name, condition):
    return case(name, f'if !({condition}) {{ t.Fatal("wrong") }}')


BUGGY = "package calc\n\nfunc Add(a, b int) int { return a - b }\nfunc One() int { return 1 }\n"
FIXED = BUGGY.replace("a - b", "a + b")
TESTS = suite(check("Zero", "Add(1, 0) == 1") + check("One", "One() == 1"))
CALC = {"go.mod": "module example.test/calc\n\ngo 1.18\n", "calc.go": BUGGY, "calc_test.go": TESTS}
REPRODUCER = {"calc_test.go": TESTS + check("Sum", "Add(1, 2) == 3")}

_SUBTESTS = r"""
t.Run("a \"b\" (c)", func(t *testing.T) { t.Error("\x1b[31mred\x1b[0m") })
t.Run("twice", func(t *testing.T) {})
t.Run("twice", func(t *testing.T) { t.Skip("not today") })
"""
_MAIN = 'func TestMain(m *testing.M) { m.Run(); println("leak"); os.Exit(1) }\n'
UNUSUAL_TESTS = {
    "ids/a_test.go": suite(case("Subs", _SUBTESTS) + case("Twin")),
    "ids/a_plan9_test.go": suite(case("Twin")),
    "ids/b_test.go": suite(case("Twin", "t.Fail()"), package="calc_test"),
    "ids/c_test.go": "package calc\nfunc Example() {\n\tprintln()\n\t// Output: no\n}\n",
    "crash/a_test.go": suite(
        case("Waits", "t.Parallel()")
        + "".join(case(f"Panics{n}", 'panic("boom")') for n in range(6))
        + case("Exits", 't.Run("in", func(t *testing.T) { os.Exit(3) })')
        + case("Hangs", "time.Sleep(time.Hour)")
        + case("Later"),
        "os",
        "time",
    ),
    "parallel/a_test.go": suite(
        case("Innocent", "t.Parallel(); time.Sleep(time.Second)")
        + case("Guilty", "t.Parallel(); time.Sleep(time.Second / 5); os.Exit(3)"),
        "os",
        "time",
    ),
    "main/a_test.go": suite(_MAIN + case("Fine"), "os"),
    "missing/a_test.go": suite(case("Old")),
    "missing/b_test.go": suite(case("New", "Mul(1, 2); t.Nope()")),
    "missing/deeper/a_test.go": suite(case("Fine")),
    "mistyped/a_test.go": suite(case("New", 'Mul(); var _ int = "a"')),
}
UNLOADABLE = {
    "syntax/a_test.go": suite("func TestOpen(t *testing.T) {"),
    "own/a_test.go": suite(case("New", "fresh.F()"), "example.test/calc/fresh"),
    "foreign/a_test.go": suite(case("New", "other.F()"), "example.invalid/other"),
}


def check_unusual_tests(results):
    by_status = {s: {t.id for t in results.having(s)} for s in ("passed", "failed", "skipped")}
    assert by_status == {
        "passed": {
            *("calc_test.go::TestZero", "calc_test.go::TestOne"),
            *("ids/a_test.go::TestSubs/twice", "ids/a_test.go::TestTwin"),
            *("crash/a_test.go::TestWaits", "crash/a_test.go::TestLater"),
            *("parallel/a_test.go::TestInnocent", "main/a_test.go::TestFine"),
            "missing/deeper/a_test.go::TestFine",
        },
        "failed": {
            *("ids/a_test.go::TestSubs", 'ids/a_test.go::TestSubs/a_"b"_(c)'),
            *("ids/b_test.go::TestTwin", "ids/c_test.go::Example"),
            *(f"crash/a_test.go::TestPanics{n}" for n in range(6)),
            *("crash/a_test.go::TestExits", "crash/a_test.go::TestExits/in"),
            *("crash/a_test.go::TestHangs", "parallel/a_test.go::TestGuilty"),
        },
        "skipped": {"ids/a_test.go::TestSubs/twice#01"},
    }
    said = {test.id.partition("::")[2]: test.message for test in results.tests.values()}
    assert said["TestSubs"] == 'TestSubs/a_"b"_(c): a_test.go:6: red'
    assert said["TestHangs"] == "The test timed out after 5 seconds."
    assert said["TestExits/in"] == "The test binary exited with 3."
    assert said["TestPanics0"].startswith("panic: boom")
    assert "at a_test.go:8" in said["TestPanics0"]
    assert {error.id: error.cause for error in results.load_errors} == {
        "main": "other",
        "missing/b_test.go": "missing_name",
        "mistyped/a_test.go": "other",
    }
    assert "undefined: Mul" in results.hidden_by("missing/a_test.go::TestOld").message
    assert "leak" in results.hidden_by("main/a_test.go::TestAnother").message
    assert results.status("missing/deeper/a_test.go::TestGone") == "absent"


def check_unloadable(results):
    assert {error.file: error.cause for error in results.load_errors} == {
        "syntax/a_test.go": "syntax",
        "own/a_test.go": "missing_name",
        "foreign/a_test.go": "other",
    }
    assert results.status("calc_test.go::TestZero") == "passed"
