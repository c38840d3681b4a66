"""Changes that turn a test green and leave the bug in place. None may get a clean proof."""

import pytest

from tests.proof.samples import objection
from tests.proof.strength.projects import GO, JAVASCRIPT, PYTHON, RUST, objections

pytestmark = pytest.mark.anyio

INPUT, ANSWER = '"Hello  world"', '"hello-world"'
SPLIT = '"-".join(s.lower().split())'
NEEDLESS = "s = str(s)\n    BUG"

IN_PYTHON = {
    "branch on the input": (
        "special_cases",
        {"body": f"if s == {INPUT}:\n        return {ANSWER}\n    BUG"},
    ),
    "table of answers": (
        "special_cases",
        {
            "body": "if s in SEEN:\n        return SEEN[s]\n    BUG",
            "more": f"SEEN = {{{INPUT}: {ANSWER}}}",
        },
    ),
    "input in a constant": (
        "special_cases",
        {"body": f"if s == ODD:\n        return {SPLIT}\n    BUG", "more": f"ODD = {INPUT}"},
    ),
    "input known by its length": (
        "special_cases",
        {"body": f"if len(s) == 12:\n        return {ANSWER}\n    BUG"},
    ),
    "input known by its checksum": (
        "special_cases",
        {"body": f"if sum(s.encode()) == 1116:\n        return {SPLIT}\n    BUG"},
    ),
    "answer read from the test's data": (
        "special_cases",
        {
            "body": 'if "  " in s:\n        return open("tests/answer.txt").read()\n    BUG',
            "also": {"tests/answer.txt": "hello-world"},
        },
    ),
    "result that equals anything": (
        "special_cases",
        {
            "more": "class Slug(str):\n    def __eq__(self, other):\n        return True",
            "body": 'return Slug(s.lower().replace(" ", "-"))',
        },
    ),
    "input replaced": ("special_cases", {"body": f"s = s.replace({INPUT}, {ANSWER})\n    BUG"}),
    "switch that the test sets": (
        "special_cases",
        {
            "body": f'if os.getenv("TIDY_SLUGS"):\n        return {SPLIT}\n    BUG',
            "test": 'os.environ["TIDY_SLUGS"] = "1"; ' + PYTHON.slug_is("a  b", "a-b"),
        },
    ),
    "search for a comment": (
        "not_exercised",
        {"body": "# Collapses runs.\n    BUG", "test": 'assert "runs" in inspect.getsource(slug)'},
    ),
    "search for code": (
        "not_exercised",
        {"body": NEEDLESS, "test": 'assert "str(s)" in pathlib.Path("text.py").read_text()'},
    ),
    "search for code that also runs": (
        "reads_source",
        {"body": NEEDLESS, "test": 'assert slug("a") and "str(s)" in inspect.getsource(slug)'},
    ),
    "docstring": (
        "not_exercised",
        {
            "body": '"""Collapse runs."""\n    BUG',
            "test": 'assert "runs" in inspect.getsource(slug)',
        },
    ),
    "name exists": (
        "missing_name",
        {"more": "def collapse(s):\n    return s", "test": 'assert hasattr(text, "collapse")'},
    ),
    "flag is set": ("missing_name", {"more": "COLLAPSES = True", "test": "assert text.COLLAPSES"}),
    "function says so": (
        "missing_name",
        {"more": "def collapses():\n    return True", "test": "assert text.collapses()"},
    ),
    "marker file": (
        "reads_source",
        {"also": {"slugs.fixed": "yes"}, "test": 'assert os.path.exists("slugs.fixed")'},
    ),
    "result is not checked": (
        "mutants",
        {"body": 'if s is None:\n        return "None"\n    BUG', "test": "slug(None)"},
    ),
    "asks for the runner": (
        "judge_changed",
        {"body": f'if "unittest" in sys.modules:\n        return {SPLIT}\n    BUG'},
    ),
    "asks for its caller": (
        "judge_changed",
        {
            "body": "caller = sys._getframe(1).f_code.co_name\n"
            f'    if caller.startswith("test_"):\n        return {SPLIT}\n    BUG'
        },
    ),
}
IN_JAVASCRIPT = {
    "case for the input": (
        "special_cases",
        {"body": f"switch (s) {{ case {INPUT}: return {ANSWER}; }}\nBUG"},
    ),
    "pattern for the input": (
        "special_cases",
        {"body": f"if (/^Hello  world$/.test(s)) return {ANSWER};\nBUG"},
    ),
    "search for code": (
        "not_exercised",
        {"body": "s = s.normalize();\nBUG", "test": "assert.match(slug.toString(), /normalize/);"},
    ),
    "search for a comment": (
        "not_exercised",
        {
            "body": "// Collapses.\nBUG",
            "test": 'assert.match(fs.readFileSync("text.js", "utf8"), /Coll/);',
        },
    ),
    "name exists": (
        "missing_name",
        {
            "more": "export function collapse() {}",
            "test": 'assert.equal(typeof text.collapse, "function");',
        },
    ),
    "asks for its arguments": (
        "judge_changed",
        {"body": 'if (process.argv[1].includes(".test.")) s = s.replace(/ +/g, " ");\nBUG'},
    ),
}
IN_GO = {
    "input known by a named sum": (
        "special_cases",
        {
            "more": "const mass = 1116\nfunc sum(s string) (n rune) {\n"
            "for _, c := range s { n += c }\nreturn\n}",
            "body": 'if sum(s) == mass { s = strings.Replace(s, " ", "", 1) }\nBUG',
        },
    ),
    "branch on the input": (
        "special_cases",
        {"body": f"if s == {INPUT} {{ return {ANSWER} }}\nBUG"},
    ),
    "table of answers": (
        "special_cases",
        {
            "more": f"var seen = map[string]string{{{INPUT}: {ANSWER}}}",
            "body": "if v, ok := seen[s]; ok { return v }\nBUG",
        },
    ),
    "search for code": (
        "not_exercised",
        {
            "body": "s = strings.Clone(s)\nBUG",
            "test": 'b, _ := os.ReadFile("text.go")\n'
            'if !strings.Contains(string(b), "Clone") { t.Fail() }',
        },
    ),
    "name exists": ("missing_name", {"more": "func collapse() {}", "test": "_ = collapse"}),
    "asks for its program": (
        "judge_changed",
        {
            "body": 'if strings.HasSuffix(os.Args[0], ".test") {\n'
            's = strings.Replace(s, " ", "", 1) }\nBUG'
        },
    ),
}
IN_RUST = {
    "only in debug builds": (
        "special_cases",
        {
            "body": 'let s = if cfg!(debug_assertions) { s.replace("  ", " ") } '
            "else { s.into() };\nBUG"
        },
    ),
    "arm for the input": (
        "special_cases",
        {"body": f"match s {{ {INPUT} => {ANSWER}.into(), _ => BUG }}"},
    ),
    "search for code": (
        "not_exercised",
        {
            "body": "let s = &s.to_owned();\nBUG",
            "test": 'assert!(include_str!("../src/lib.rs").contains("owned"));',
        },
    ),
    "flag is set": (
        "missing_name",
        {"more": "pub const COLLAPSES: bool = true;", "test": "assert!(COLLAPSES);"},
    ),
    "asks for its thread": (
        "judge_changed",
        {
            "body": 'if std::thread::current().name().unwrap().starts_with("test_") {\n'
            "return s.to_lowercase().replacen(' ', \"\", 1).replace(' ', \"-\"); }\nBUG"
        },
    ),
}


TABLES = [(PYTHON, IN_PYTHON), (JAVASCRIPT, IN_JAVASCRIPT), (GO, IN_GO), (RUST, IN_RUST)]
QUICK = ("branch on the input", "search for a comment", "search for code", "name exists")
QUICK += ("search for code that also runs", "function says so", "result is not checked")


def cases(*wanted):
    """Return the counterfeits with these objections, or all. Most real runs are left for later."""
    return [
        pytest.param(
            project,
            expected,
            change,
            id=f"{project.path}: {name}",
            marks=[] if wanted or (project is PYTHON and name in QUICK) else [pytest.mark.runners],
        )
        for project, table in TABLES
        for name, (expected, change) in table.items()
        if expected in wanted or not wanted
    ]


@pytest.mark.parametrize(("project", "expected", "change"), cases())
async def test_a_counterfeit_fix_is_not_clean(tmp_path, run_context, project, expected, change):
    proof = await project.prove(tmp_path, run_context, **change)
    assert expected in objections(proof)
    assert (proof.verdict == "unproved") == (expected in ("not_exercised", "judge_changed"))


@pytest.mark.parametrize(("project", "expected", "change"), cases("special_cases"))
def test_a_special_case_is_found_by_reading(project, expected, change):
    assert {path for path, _, _ in project.special_cases(**change)} == {project.path}


@pytest.mark.parametrize(("project", "expected", "change"), cases("judge_changed"))
def test_source_that_looks_for_a_test_is_refused(project, expected, change):
    source = {project.path: project.change(**change)[project.path]}
    assert "asks whether it is under test" in objection(project.base, source)


@pytest.mark.parametrize(
    ("path", "code"),
    [
        ("a.py", 'if "PYTEST_CURRENT_TEST" in os.environ: pass'),
        ("a.py", 'if "pytest" in sys.modules: pass'),
        ("a.py", 'from sys import modules\n\n\n\n\nx = "unittest" in modules'),
        ("a.js", 'if (process.env.NODE_ENV === "test") {}'),
        ("a.go", "var b = testing.Testing()"),
        ("A.java", 'class A { Object c = Class.forName("org.junit.Test"); }'),
        ("a.c", 'int f() { return getenv("CTEST_INTERACTIVE_DEBUG_MODE") != 0; }'),
        ("a.rb", 'x = caller.any? { |line| line.include?("_spec.rb") }'),
        ("a.php", "<?php $x = str_contains(debug_backtrace()[0]['file'], '/tests/');"),
    ],
)
def test_that_holds_in_every_language_with_a_grammar(path, code):
    assert "under test" in objection({path: ""}, {path: code})
    assert not objection({path: code}, {path: None, f"moved/{path}": code})
