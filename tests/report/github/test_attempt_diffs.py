from bot.domain import Outcome
from bot.domain.events import AttemptBegan, Ended, WorkSaved
from bot.redaction import Redactor
from bot.report.github.diff import diff_section
from bot.report.patches import unexplained


def adding(path):
    return f"diff --git a/{path} b/{path}\n@@ -0,0 +1 @@\n+{path}\n".encode()


FIRST = Outcome(kind="stopped")
EVENTS = [
    WorkSaved(patch=adding("test.py") + adding("first.py")),
    AttemptBegan(number=2, previous=FIRST, tests=adding("test.py")),
    WorkSaved(patch=adding("test.py") + adding("second.py")),
    Ended(outcome=FIRST, last_attempt=Outcome(kind="failed", attempt=2)),
]


def test_the_diff_is_that_of_the_chosen_attempt():
    shown = diff_section(EVENTS, Redactor())

    assert ("first.py" in shown, "second.py" in shown) == (True, False)


def test_changing_attempts_is_not_shown_as_a_change_by_a_command():
    assert list(unexplained(EVENTS, 2, EVENTS[2].patch)) == ["second.py"]
    assert unexplained(EVENTS, 4, EVENTS[0].patch) == {}
