from textwrap import dedent

import pytest

from bot.languages.base.reports.tap import read_tap
from bot.languages.base.results import NoResult


def read(text):
    return [(case.name, case.status) for case in read_tap(dedent(text))]


def test_only_ok_without_a_directive_is_a_pass():
    assert read(r"""
        ok 1 - adds
        not ok 2 subtracts
        ok 3 - divides # SKIP no zero
        not ok 4 - rounds # TODO
        ok 5 - counts \#skip marks
        ok 6
        okay, that was all
        1..6
    """) == [
        ("adds", "passed"),
        ("subtracts", "failed"),
        ("divides", "skipped"),
        ("rounds", "skipped"),
        ("counts #skip marks", "passed"),
        ("test 6", "passed"),
    ]


def test_a_subtest_is_named_after_its_parent_and_a_failures_details_are_not_results():
    text = """
        TAP version 14
        # Subtest: sum
            not ok 1 - large
              ---
              error: |-
                ok 2 - quoted
                Bail out!
              ...
            1..1
        not ok 1 - sum
        1..1
    """
    assert read(text) == [("sum::large", "failed"), ("sum", "failed")]
    assert "ok 2 - quoted" in read_tap(dedent(text))[0].message


def test_what_prove_prints_gives_each_test_its_file():
    text = (
        "t/a.t .. \n1..1\nok 1 - same\nok\nt/b.t .. skipped: no database\n"
        "#   got: 3\nt/c.t .. \nnot ok 1 - same\n1..1\nFailed 1/1 subtests \n"
        "Test Summary Report\n---\nt/c.t (Wstat: 256)\n  Failed test:  1\nResult: FAIL\n"
    )
    assert [(c.file, c.name, c.status, c.message.strip()) for c in read_tap(text)] == [
        ("t/a.t", "same", "passed", ""),
        ("t/c.t", "same", "failed", "got: 3"),
    ]


def test_streams_may_follow_one_another():
    assert read("1..1\nok 1 a\n1..1\nnot ok 1 b\nok 1 c\n1..1\n") == [
        ("a", "passed"),
        ("b", "failed"),
        ("c", "passed"),
    ]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no TAP plan"),
        ("all good\n", "no TAP plan"),
        ("ok 1 a\n", "may have stopped early. The last to finish was `a`"),
        ("1..3\nok 1 a\n", "planned 3 tests and reported 1"),
        ("1..2\nok 1 a\nok 1 a\n", "repeats or leaves out"),
        ("1..999999999\nok 1 a\n", "planned 999999999"),
        ("1..2\nok 1 a\nBail out! no database\n", "bailed out: Bail out! no database"),
        ("    1..2\n    ok 1 a\nok 1 outer\n1..1\n", "`outer` planned 2"),
        ("t/a.t .. \nNo subtests run\nt/b.t .. \n1..1\nok 1\nok\n", "t/a.t has no TAP plan"),
    ],
)
def test_output_that_is_not_whole_is_no_result_with_the_cause(text, cause):
    with pytest.raises(NoResult, match=cause):
        read_tap(text)
