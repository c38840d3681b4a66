import pytest

from bot.evaluation.grading import HiddenTestFailures, files_to_run, why_unfit
from bot.evaluation.tasks import Answers
from bot.languages.base.results import LoadError, Result, Results

FILE = "tests/sums/tests.py"
SOURCE = b'''
class Mixin:
    def test_shared(self):
        """Shared by all."""
class Sums:
    def test_add(self):
        """
        Adds two numbers.
        And says more.
        """
'''


def marks(statuses, to_fix=(), to_keep=(), message="", errors=()):
    tests = (Result(f"{FILE}::{n}", s, FILE, n, message) for n, s in statuses.items())
    answers = Answers(FAIL_TO_PASS=to_fix, PASS_TO_PASS=to_keep)
    return HiddenTestFailures.of(answers, Results.of(tests, errors), {FILE: SOURCE})


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ("test_a[1 + 2]", f"{FILE}::test_a[1 + 2]"),
        ("test_a[1 + 2]", f"{FILE}::test_a[1"),
        ("test_a[log(photon)]", f"{FILE}::test_a[log(pho"),
        ("test_a[/home/x/data.txt]", f"{FILE}::test_a[/data.txt]"),
        ("Sums::test_add", "test_add (sums.tests.Sums)"),
        ("Sums::test_add", "test_add (sums.tests.Sums.test_add)"),
        ("Sums::test_add", "Adds two numbers."),
        ("Sums::test_shared", "Shared by all."),
        ("test_issue_12", "test_issue_12"),
    ],
)
def test_a_test_is_found_under_each_runners_spelling(ours, theirs):
    decoys = dict.fromkeys(["Other::test_add", "test_a[12]", "test_issue_123"], "failed")

    assert marks({ours: "passed", **decoys}, [theirs]).grade.status == "resolved"
    assert marks({ours: "failed"}, [theirs]).unfixed == (theirs,)


@pytest.mark.parametrize("theirs", ["test_add (ums.tests.Sums)", "test_ad", f"{FILE}::Sums"])
def test_a_near_miss_is_no_pass(theirs):
    assert marks({"Sums::test_add": "passed"}, [theirs]).grade.status == "unresolved"


def test_a_name_that_fits_several_needs_them_all():
    assert marks({"t[a b]": "passed", "t[a c]": "failed"}, [f"{FILE}::t[a"]).unfixed


def test_a_skip_keeps_a_test_but_fixes_none_and_absence_does_neither():
    found = marks({"a": "skipped"}, ["a", "gone"], ["a", "gone"])

    assert (found.unfixed, found.broken) == (("a", "gone"), ("gone",))
    assert not marks({"a": "skipped"}, ["a"], message="it is marked as expected to fail").unfixed


def test_a_task_is_unfit_when_its_tests_cannot_distinguish_a_fix_from_none():
    def case(a, b, **more):
        return marks({name: s for name, s in (("a", a), ("b", b)) if s}, ["a"], ["b"], **more)

    unloadable = [LoadError(FILE, f"{FILE}::a", FILE, "missing_name", "")]
    red, green = case("failed", "passed"), case("passed", "passed")

    assert why_unfit(red, None) == why_unfit(red, green) == ""
    assert why_unfit(case(None, "passed", errors=unloadable), None) == ""
    assert why_unfit(case(None, None), green) == ""
    assert "passes here without any fix" in why_unfit(green, green)
    assert "own patch does not resolve it" in why_unfit(red, case("passed", "failed"))
    assert "not found or skipped here: `a`" in why_unfit(case(None, "passed"), None)
    assert "before any change: `b`" in why_unfit(case("failed", "failed"), None)


def test_only_the_files_that_are_touched_or_named_are_run():
    paths = ["a.py", "b.py", "c.py", "data.json", FILE, "tests/checksums/tests.py"]
    names = ["a.py::t", "test_add (sums.tests.Sums)", "test_bare"]

    assert files_to_run(names, ["b.py", "data.json", "deleted.py"], paths) == {"a.py", "b.py", FILE}
