from hypothesis import given
from hypothesis import strategies as st

from bot.checks.complaints import Complaint, introduced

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


def test_another_rule_on_the_same_line_is_new():
    new = Complaint("a.py", 3, OLD.message.replace("F821", "F822"), OLD.code)
    assert introduced([OLD], [new]) == [new]


FEW = st.sampled_from("abc")
COMPLAINTS = st.lists(st.builds(Complaint, FEW, st.integers(1, 9), FEW, FEW), max_size=8)


@given(COMPLAINTS, COMPLAINTS)
def test_exactly_as_many_are_new_as_were_added(old, added):
    assert len(introduced(old, [*added, *old])) == len(added)
