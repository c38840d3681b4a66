import json

import pytest

from bot.languages.base.results import REPORT_BYTES, NoResult
from bot.languages.python.report import read_report
from bot.redaction import Redactor

BEGIN = {"event": "begin"}
START = {"event": "start", "id": "t.py::a", "file": "t.py", "case": "t.py::a", "code": ""}
PASS = {"event": "finish", "status": "passed", "message": ""}
FAIL = {"event": "finish", "status": "failed", "message": "\x1b[31mhunter2-hunter2\x00"}
END = {"event": "end", "unrun": 0}


def report(*lines):
    return b"".join(json.dumps(line).encode() + b"\n" for line in lines)


def read(data, **options):
    return read_report(data, Redactor(["hunter2-hunter2"]), **options)


def test_a_report_cut_anywhere_never_gives_a_pass():
    whole = report(BEGIN, START, PASS, END)
    assert read(whole).status("t.py::a") == "passed"

    for length in range(len(whole)):
        try:
            status = read(whole[:length]).status("t.py::a")
        except NoResult:
            continue
        assert status == "failed"


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "cut short"),
        (b'<!DOCTYPE x [<!ENTITY a "b">]>\n', "line 1"),
        (b"\xff\xfe\x00\n", "line 1"),
        (b"[" * 100_000 + b"\n", "line 1"),
        (report(BEGIN, PASS, END), "line 2"),
        (report(BEGIN, START, PASS, PASS, END), "line 4"),
        (report(BEGIN, START, START, PASS, END), "line 3"),
        (report(BEGIN, START, PASS | {"status": "great"}, END), "line 3"),
        (report(BEGIN, START | {"id": "\ud800"}, PASS, END), "line 2"),
        (report(BEGIN, END, START, PASS), "line 3"),
        (report(BEGIN, START, PASS, END | {"unrun": 2}), "2 of its tests not run"),
    ],
    ids=range(11),
)
def test_a_report_that_pytest_would_not_write_is_no_result(data, cause):
    with pytest.raises(NoResult, match=cause):
        read(data)


def test_an_enormous_report_is_no_result():
    with pytest.raises(NoResult, match="larger than"):
        read(bytes(REPORT_BYTES + 1))


def test_a_suite_that_runs_out_of_time_names_the_test():
    with pytest.raises(NoResult, match=r"ran out of time during t\.py::a"):
        read(report(BEGIN, START), timed_out=True)


def test_a_failure_outweighs_a_pass_and_its_message_is_made_safe():
    results = read(report(BEGIN, START, FAIL, END, BEGIN, START, PASS, END))

    assert results.tests["t.py::a"].message == "[redacted]\N{REPLACEMENT CHARACTER}"
