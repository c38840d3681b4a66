import pytest

from bot.languages.changed import changed_code, changed_literals

LOOP = "def f(xs):\n    for x in xs:\n        g(x)\n        return x\n"


def change(path, before, after):
    return changed_code(path, before.encode(), after.encode())


@pytest.mark.parametrize(
    ("path", "before", "after", "has_docs"),
    [
        ("a.py", "f(a,b)\n", "# Why.\nf(\n    a, b\n)\n", False),
        ("a.py", "x = 1\n", "\ufeffx = 1  # Why.\r\n", False),
        ("a.py", "def f():\n    pass\n", 'def f():\n    """Help."""\n    pass\n', True),
        ("a.go", "package a\nvar s string\n", "package a\n//go:embed a\nvar s string\n", True),
        ("a.rs", "fn f() { g() }\n", "fn f() { /* Why. */ g() }\n", False),
    ],
)
def test_comments_and_layout_are_no_statements(path, before, after, has_docs):
    code = change(path, before, after)
    assert (code.sites, code.has_declarations, code.has_docs) == ((), False, has_docs)


@pytest.mark.parametrize(
    ("after", "lines"),
    [(LOOP.replace("        return", "    return"), [4]), (LOOP.replace("        g(x)\n", ""), [])],
)
def test_a_statement_that_is_moved_or_removed_is_stood_for_by_its_functions_first(after, lines):
    first, *others = change("a.py", LOOP, after).sites
    assert (first.line, first.function, first.is_removal) == (2, "f", True)
    assert [site.line for site in others] == lines


@pytest.mark.parametrize("after", ["function f() { return 1 }", "function f() { return\n1 }"])
def test_a_change_to_only_spacing_or_the_mode_may_matter(after):
    assert change("a.js", "function f() { return\n1 }", after).has_declarations


def test_a_summary_quotes_no_part_of_a_long_string():
    code = change("a.py", "", f'connect("{"s3cret" * 20}")\n')
    assert [m.summary for m in code.mutations] == [
        '`connect("…")` is left out',
        '`"…"` is different',
    ]


def test_a_constant_in_a_compiled_language_cannot_be_probed_but_can_be_mutated():
    code = change("a.go", "package a\nconst N = 2\n", "package a\nconst N = 1\n")
    assert (code.sites, code.has_declarations) == ((), True)
    assert [each.summary for each in code.mutations] == ["`1` is `3`"]


@pytest.mark.parametrize(
    ("path", "before", "after", "summaries"),
    [
        ("a.py", "f(a - b)\n", "f(a + b)\n", ["`f(a + b)` is left out", "`+` is `*`"]),
        (
            "a.rs",
            "fn f() { if a { g() } }",
            "fn f() { if a < b { g() } }",
            ["the condition `a < b` never holds", "the condition `a < b` always holds"],
        ),
        (
            "a.go",
            "func f() { switch {\n} }",
            "func f() { switch {\ncase a:\n} }",
            ["the condition `a` never holds", "the condition `a` always holds"],
        ),
        (
            "a.rs",
            "fn f() { g(a - b, 1) }",
            "fn f() { g(a, 1) }",
            ["`g(a, 1)` is left out", "`1` is `2`"],
        ),
        ("a.js", "log.info('a')\n", "log.info('b', 1)\n", []),
        ("a.ts", "type A = 1\n", "type A = 2\n", []),
    ],
)
def test_no_mutation_undoes_the_change_or_alters_a_message_or_a_type(
    path, before, after, summaries
):
    assert [each.summary for each in change(path, before, after).mutations] == summaries


def test_a_file_with_no_grammar_or_that_is_not_text_is_not_described():
    assert change("a.sh", "a", "b") is None
    assert changed_code("a.py", b"", "x = 1".encode("utf-16")) is None


def test_only_the_literals_of_changed_lines_are_listed():
    assert changed_literals("t.py", b"f(1)\n", b"f(1)\ng(-7, r'a b', 1_000)\n") == {
        "7",
        "a b",
        "1000",
    }
