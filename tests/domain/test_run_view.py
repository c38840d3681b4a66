import pytest

from bot.domain import Ending, Outcome, Proof, Reason
from bot.domain.events import (
    Began,
    ConversationBegan,
    Ended,
    HandedOver,
    MaintainerMessage,
    Proved,
    SentBack,
    UserTurn,
    WorkSaved,
)
from bot.domain.run_view import RunView

OPENING = ConversationBegan(model="a-model", system="", tools=())
TURN = UserTurn(content=())
MESSAGE = MaintainerMessage(key="1")


def ended(code):
    return Ended(outcome=Outcome(kind="failed", reason=Reason(code=code, detail="")))


@pytest.mark.parametrize(
    ("events", "can_resume"),
    [
        ([OPENING], False),
        ([OPENING, TURN], True),
        ([OPENING, TURN, ended("budget_usd")], True),
        ([OPENING, TURN, ended("from_the_future")], True),
        ([OPENING, TURN, ended("refusal"), MESSAGE, ended("stopped")], False),
        ([OPENING, TURN, HandedOver(note="")], False),
    ],
)
def test_a_conversation_resumes_only_if_it_can_be_sent_again(events, can_resume):
    assert RunView(events).can_resume_conversation == can_resume


def test_a_turn_that_a_crash_interrupted_and_one_before_an_end_use_up_no_tries():
    def refused(tree):
        return Proved(base="base", tree=tree, proof=Proof(verdict="unproved"))

    earlier = [refused("earlier"), TURN, ended("stuck")]
    sent = SentBack(by="checks", findings=(), ending=Ending())
    view = RunView([*earlier, refused("lost"), sent, Began(), refused("kept"), TURN])

    assert ([each.tree for each in view.refused], view.sent_back) == (["kept"], [])


def test_an_approval_of_dependencies_does_not_cover_later_work():
    approval = MaintainerMessage(key="1", approval=Reason(code="approve_dependency", detail=""))
    view = RunView([WorkSaved(patch=b"shown"), approval, WorkSaved(patch=b"later")])

    assert view.work_with_approved_dependencies.patch == b"shown"


@pytest.mark.parametrize(
    ("events", "index"),
    [
        ([Began(), OPENING, TURN, Began()], 3),
        ([Began(), Began(), OPENING, TURN], None),
        ([Began(), OPENING, TURN, ended("stuck"), MESSAGE, Began()], None),
    ],
)
def test_only_a_restart_in_this_conversation_with_no_pause_is_a_replaced_sandbox(events, index):
    assert RunView(events).sandbox_replaced_at == index


def test_a_change_that_linters_sent_back_is_no_fallback_once_later_work_has_had_a_proof():
    ending = Ending(title="Early")
    early = SentBack(by="checks", findings=(), ending=ending, before_proof=True)
    proved = early.model_copy(update={"before_proof": False})
    refused = Proved(base="base", tree="later", proof=Proof(verdict="unproved"))
    turn = UserTurn(content=())

    assert RunView([early, turn]).fallback == ending
    assert RunView([early, refused, turn]).fallback is None
    assert RunView([proved, refused, turn]).fallback == ending
