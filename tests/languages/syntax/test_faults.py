import pytest

from bot.languages.syntax import new_fault

PYTHON = "def f(a):\n    b = g(a)\n    return b\n\n\ndef h():\n    pass\n"
BRACES = "{\n  f(1);\n  g(2);\n  h(3);\n}\n"
ODD_C = "FOR_EACH(struct, ;) int x y z;\n\nvoid f() " + BRACES


@pytest.mark.parametrize(
    ("path", "text", "old", "new", "line"),
    [
        ("a.py", PYTHON, "g(a)", "g(a", 2),
        ("a.py", PYTHON, "    return", "      return", 3),
        ("a.py", PYTHON, "h():", "h()", 6),
        ("a.js", f"function a() {BRACES}", "g(2)", "g(2", 3),
        ("a.ts", f"function a(): void {BRACES}", "g(2)", "g(2))", 3),
        ("a.go", f"package a\nfunc a() {BRACES}", "g(2)", "g(2 3)", 4),
        ("a.rs", f"fn a() {BRACES}", "g(2);", "let = ;", 3),
        ("A.java", f"class A {{ void a() {BRACES} }}", "g(2);", "g(2)", 3),
        ("a.cpp", f"void a() {BRACES}", "g(2)", "g(2", 3),
        ("a.c", ODD_C, "g(2)", "g(2", 5),
    ],
)
def test_an_added_error_is_placed_and_its_repair_is_quiet(path, text, old, new, line):
    broken = text.replace(old, new)
    assert new_fault(path, text, broken).line == line
    assert new_fault(path, broken, text) is None


def test_an_error_that_was_there_before_is_not_blamed_on_an_edit_that_moves_it():
    assert new_fault("a.c", "", ODD_C).line == 1
    assert new_fault("a.c", ODD_C, "int more;\n" + ODD_C.replace("g(2)", "g(4)")) is None
    broken = PYTHON.replace("    return", "      return")
    assert new_fault("a.py", broken, f"import os\n{broken}") is None


def test_newer_python_than_ours_and_other_languages_get_no_warning():
    assert new_fault("a.py", "", "type Pair[T] = tuple[T, T]\n") is None
    assert new_fault("a.ex", "", "def (((") is None
