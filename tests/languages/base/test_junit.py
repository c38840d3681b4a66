import pytest

from bot.languages.base.reports.junit import Case, read_cases
from bot.languages.base.results import NoResult, unique_ids


def suite(*cases):
    return f'<testsuite name="s">{"".join(cases)}</testsuite>'.encode()


PASSING = suite('<testcase name="a"/>', '<testcase name="b"><system-out>é</system-out></testcase>')


@pytest.mark.parametrize(
    ("case", "status"),
    [
        ("<testcase/>", "passed"),
        ("<testcase><system-err>error</system-err></testcase>", "passed"),
        ("<testcase><failure/></testcase>", "failed"),
        ("<testcase><error/></testcase>", "failed"),
        ("<testcase><flakyFailure/></testcase>", "failed"),
        ('<testcase status="fail"/>', "failed"),
        ("<testcase><skipped/></testcase>", "skipped"),
        ('<testcase><skipped type="todo"/><failure/></testcase>', "skipped"),
        ('<testcase status="disabled"/>', "skipped"),
        ('<testcase status="run" result="skipped"/>', "skipped"),
    ],
)
def test_only_a_test_that_ran_and_never_failed_has_passed(case, status):
    assert [each.status for each in read_cases(suite(case))] == [status]


def test_the_elements_are_believed_and_the_totals_are_not():
    report = b'<testsuite tests="9" failures="0"><testcase><failure/></testcase></testsuite>'
    assert [case.status for case in read_cases(report)] == ["failed"]


def test_a_case_knows_its_suites_its_file_and_why_it_failed():
    report = b"""<testsuites name="all"><testsuite name="a" file="t.js"><testsuite name="b">
      <testcase classname="C" name="x &quot;y&quot;"><failure message="1 != 2">at t.js</failure>
        <system-out><![CDATA[<hello>]]></system-out></testcase></testsuite>
      <testcase name="z" file="u.js"/></testsuite></testsuites>"""
    assert read_cases(report) == [
        Case("a > b", "C", 'x "y"', "t.js", "failed", "1 != 2\nat t.js", "<hello>", "t.js"),
        Case("a", "", "z", "u.js", "passed", "", suite_file="t.js"),
    ]


def test_a_report_cut_at_any_byte_is_no_result():
    for end in range(1, len(PASSING)):
        with pytest.raises(NoResult, match="cut short"):
            read_cases(PASSING[:end])


LAUGHS = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(9))
EXPANDING = f'<!DOCTYPE t [<!ENTITY e0 "ha">{LAUGHS}]><testsuite name="&e9;"/>'
BAD = {
    "empty": (b" \n", "empty"),
    "text": (b"all tests passed", "not well-formed"),
    "other XML": (b"<html><testcase/></html>", "not JUnit XML"),
    "two reports": (PASSING + PASSING, "not well-formed"),
    "expanding": (EXPANDING.encode(), "DOCTYPE"),
    "expanding in UTF-16": (EXPANDING.encode("utf-16"), "DOCTYPE"),
    "external": (b'<!DOCTYPE t [<!ENTITY x SYSTEM "a.txt">]><testsuite>&x;</testsuite>', "DOCTYPE"),
    "undeclared entity": (suite("&x;"), "undefined entity"),
    "deep": (b"<testsuite>" * 5_000, "deep"),
    "nested cases": (suite("<testcase><failure/><testcase/></testcase>"), "inside another"),
    "unknown encoding": (b'<?xml version="1.0" encoding="nope"?><testsuite/>', "encoding"),
    "multi-byte encoding": (b'<?xml version="1.0" encoding="big5"?><testsuite/>', "encoding"),
}


@pytest.mark.parametrize("name", BAD)
def test_a_bad_report_is_no_result_with_the_cause(name):
    report, cause = BAD[name]
    with pytest.raises(NoResult, match=cause):
        read_cases(report)


def test_an_enormous_report_is_no_result():
    with pytest.raises(NoResult, match="over 60 MB"):
        read_cases(PASSING + b" " * 60_000_000)


def test_a_long_failure_is_not_kept_whole():
    [case] = read_cases(suite(f"<testcase><failure>{'x' * 1_000_000}</failure></testcase>"))
    assert 1_000 < len(case.message) <= 20_000


def test_repeated_ids_are_kept_apart_even_from_ones_that_look_numbered():
    assert list(unique_ids(["a", "a[2]", "a", "b", "a"])) == ["a", "a[2]", "a[3]", "b", "a[4]"]
