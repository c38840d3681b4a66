import pytest

from bot.agent.budget import RunLimits
from bot.domain import Outcome, Reason
from bot.domain.events import AssistantTurn, Ended, Usage
from bot.domain.run_view import RunView
from bot.evaluation.sample import MOST_REBUFFS, answer, final_outcome, limits_left, never_began

LIMITS = RunLimits(usd=5, turns=10)
REPLY = AssistantTurn(content=(), stop_reason="tool_use", usage=Usage(), cost_usd=2)


def ended(kind, code):
    return Ended(outcome=Outcome(kind=kind, reason=Reason(code=code, detail="this")))


def test_a_plan_is_approved_but_a_dependency_is_not():
    assert (
        answer(RunView([ended("waiting", "approve_plan")]), LIMITS).approval.code == "approve_plan"
    )
    refusal = answer(RunView([ended("waiting", "approve_dependency")]), LIMITS)
    assert refusal.approval is None
    assert "No dependency can be added" in refusal.posts[0].text


def test_a_run_that_only_asks_ends_as_waiting():
    events = [ended("waiting", "question")]
    for _ in range(MOST_REBUFFS):
        assert final_outcome(RunView(events), LIMITS) is None
        events += [answer(RunView(events), LIMITS), events[0]]

    assert final_outcome(RunView(events), LIMITS).kind == "waiting"


def test_asking_does_not_renew_the_limits():
    question = ended("waiting", "question")

    left = limits_left(RunView([REPLY, question, REPLY]), LIMITS)

    assert (left.usd, left.turns) == (3, 9)
    assert answer(RunView([REPLY, REPLY, REPLY, question]), LIMITS) is None


@pytest.mark.parametrize(("code", "is_final"), [("model_error", False), ("setup_failed", True)])
def test_an_outage_is_not_a_result(code, is_final):
    assert bool(final_outcome(RunView([ended("failed", code)]), LIMITS)) == is_final


def test_a_failure_before_the_model_saw_the_task_is_not_held_against_it():
    failure = ended("failed", "setup_failed")
    assert never_began(RunView([failure])).code == "setup_failed"
    assert never_began(RunView([REPLY, failure])) is None
