import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.checks.complaints import Complaint, complaints, introduced
from bot.git.edits import Edit

OLD = Complaint("a.py", 3, "F821 undefined name, as on line 3", "use(x)")


def test_an_old_complaint_is_known_wherever_it_has_gone():
    moved = Complaint("a.py", 40, "F821 undefined name, as on line 40", "    use(x)")
    in_another_file = Complaint("b.py", 1, OLD.message, OLD.code)
    edited = Complaint("a.py", 3, OLD.message, "use(x, y)")
    for each in (moved, in_another_file, edited):
        assert introduced([OLD], [each]) == []


def test_a_second_of_the_same_kind_is_new_and_the_right_one_is_named():
    new = Complaint("a.py", 3, OLD.message, "other(x)")
    assert introduced([OLD], [new, Complaint("a.py", 9, OLD.message, OLD.code)]) == [new]


def test_of_two_identical_lines_the_added_one_is_named():
    added, moved = (Complaint("a.py", line, OLD.message, OLD.code) for line in (1, 4))
    edit = Edit("a.py", b"a\nb\nuse(x)\n", b"use(x)\na\nb\nuse(x)\n")
    assert introduced([OLD], [added, moved], [edit]) == [added]


def test_another_rule_on_the_same_line_is_new():
    new = Complaint("a.py", 3, OLD.message.replace("F821", "F822"), OLD.code)
    assert introduced([OLD], [new]) == [new]


FEW = st.sampled_from("abc")
COMPLAINTS = st.lists(st.builds(Complaint, FEW, st.integers(1, 9), FEW, FEW), max_size=8)


@given(COMPLAINTS, COMPLAINTS)
def test_exactly_as_many_are_new_as_were_added(old, added):
    assert len(introduced(old, [*added, *old])) == len(added)


@pytest.mark.parametrize(
    ("output", "message"),
    [
        ("src/a b.x:7:80: E501 line too long", "E501 line too long"),
        ("./src/a b.x:7: error: Bad  [arg-type]\nsrc/a b.x:7: note: See", "error: Bad [arg-type]"),
        ("/r/src/a b.x\n  /r/src/a b.x:7:2 - error: Bad", "error: Bad"),
        ("src/a b.x(7,1): error TS2322: Bad.", "error TS2322: Bad."),
        (
            "\n/r/src/a b.x\n  7:5  error  Bad  no-undef\n  0:0  warning  Ignored",
            "error Bad no-undef",
        ),
        ("::error title=lint/x,file=src/a b.x,line=7,endLine=7,col=1::50%25 bad", "50% bad"),
        ("F401 Unused\n --> src/a b.x:7:8\n  |", "F401 Unused"),
        ("# example.org/a\nvet: src/a b.x:7:2: undefined: y", "undefined: y"),
        ("\x1b[1msrc/a b.x\x1b[0m:7:1: Bad\n/usr/lib/other.x:1:1: Not ours", "Bad"),
    ],
)
def test_each_tools_way_of_naming_a_line_is_read(output, message):
    found = complaints(output, "/r", {"src/a b.x"})
    assert [(c.path, c.line, c.message) for c in found] == [("src/a b.x", 7, message)]
