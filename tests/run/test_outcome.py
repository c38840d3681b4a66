"""Tests of which steps of the plan an outcome ticks."""

import pytest

from bot.domain import Ending, Plan, Reason
from bot.domain.events import Planned
from bot.domain.run_view import RunView
from bot.run.outcome import conclude
from tests.calc import TASK

GAVE_UP = Reason(code="gave_up", detail="No.")


@pytest.mark.parametrize(
    ("ending", "ticked", "left"),
    [
        (Ending(tree="t"), "abc", ""),
        (Ending(tree="t", reason=Reason(code="no_test", detail="A draft.")), "abc", ""),
        (Ending(tree="t", steps_done=(3, 1, 3, 9)), "ac", "b"),
        (Ending(tree="t", steps_done=()), "", "abc"),
        (Ending(reason=GAVE_UP), "a", "bc"),
        (Ending(reason=GAVE_UP, steps_done=(1, 2)), "ab", "c"),
    ],
)
def test_the_steps_that_the_model_reported_are_ticked_whatever_the_verdict(ending, ticked, left):
    view = RunView([Planned(plan=Plan(steps=tuple("abc"), done=1))])
    plan = conclude(TASK, ending, None, view).plan
    assert plan == Plan(steps=tuple(ticked + left), done=len(ticked))
