from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bot.codemap.clues import Clues, mentions
from bot.codemap.index import TermCounts, declared, pack, term
from bot.codemap.kinds import is_test, subject
from bot.codemap.words import words


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("parseHTTPHeaders", ["pars", "http", "header", "parsehttpheaders"]),
        ("_max_retries", ["max", "retri", "max_retries"]),
        ("the URLs—of café", ["url", "café"]),
        ("0x1f 42 x", []),
    ],
)
def test_identifiers_are_split_and_stemmed(text, expected):
    assert words(text) == expected


@settings(max_examples=40)
@given(st.text("abAB_é1 .\n"), st.integers(0, 9))
def test_packing_keeps_each_words_count(text, asked):
    counts = dict(Counter(map(term, words(text))).most_common(asked))
    assert TermCounts(pack(text)).counts({*counts, term("absent")}) == counts


def test_declarations_are_spotted_in_several_languages():
    lines = [
        "async def a():",
        "export default class B {",
        "func (s *S) c() {",
        "  pub(crate) fn d()",
    ]
    assert declared("\n".join([*lines, "# a class of errors"])) == ["a", "B", "c", "d"]


def test_a_packages_own_testing_module_is_not_a_test():
    tests = ["pkg/tests/data.txt", "test/a.js", "a_test.go", "a.spec.ts", "m/src/test/java/A.java"]
    others = ["pkg/__init__.py", "pkg/test/client.py", "pkg/testing/asserts.py", "src/Latest.java"]
    assert [path for path in tests + others if is_test(path, others)] == tests


def test_a_test_and_its_code_have_one_subject():
    paths = ["cart.py", "cart/index.ts", "test_cart.py", "CartTest.java", "cart.test.js"]
    assert set(map(subject, paths)) == {"cart"}


@pytest.mark.parametrize(
    ("trace", "inner", "outer"),
    [
        ('File "C:\\v\\app\\a.py", line 1, in f\nFile "C:\\v\\app\\b.py", line 2', "b.py", "a.py"),
        ("/v/app/a.py:1: in f\n/v/app/b.py:2: ValueError", "b.py", "a.py"),
        ("at f (/v/app/a.js:1:2)\nat /v/app/b.js:3:4", "a.js", "b.js"),
        ("\t/v/app/a.go:1 +0x1d\n\t/v/app/b.go:2 +0x2", "a.go", "b.go"),
        ("at app.A.f(A.java:1)\nat app.B.g(B.java:2)", "A.java", "B.java"),
    ],
)
def test_the_innermost_frame_is_found_whichever_way_a_trace_runs(trace, inner, outer):
    paths = [f"src/app/{inner}", f"src/app/{outer}"]
    found = mentions(Clues.of("Crash", trace), paths, paths)
    assert found["innermost"] == {paths[0]: 1, paths[1]: 0.5}


def test_another_projects_file_of_the_same_name_is_not_ours():
    clues = Clues.of("Crash", 'File "/lib/numpy/core.py", line 1\nSee `app.io.load`.')
    paths = ["app/core.py", "app/io/__init__.py"]
    found = mentions(clues, paths, paths)
    assert (found["frame"], found["module"]) == ({}, {"app/io/__init__.py": 1})


def test_code_and_words_are_found_in_text_without_spaces():
    assert {"parse_x", "登录"} <= set(words("调用parse_x时用户登录失败"))
