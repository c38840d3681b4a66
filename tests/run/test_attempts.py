"""Tests of further attempts. The model is scripted, so they show the harness's part only."""

from itertools import combinations

import pytest

from bot.agent.budget import RunLimits
from bot.domain import Outcome, Plan, Post, Proof, Reason, Reproducer, Work
from bot.domain.events import (
    AssistantTurn,
    AttemptBegan,
    Began,
    ConversationBegan,
    Ended,
    MaintainerMessage,
    Planned,
    Proved,
    Reproduced,
    Usage,
    UserTurn,
    WorkSaved,
)
from bot.domain.run_view import RunView
from bot.run.attempts import end_of, stop_waiting, wants_another
from standins.claude import call, error
from standins.claude.script import last_results
from tests import calc

pytestmark = pytest.mark.anyio

WORK = Work(base="b", test=b"", whole=b"a patch")
RED = (Reproducer(id="test", failure=""),)
OPENING = [ConversationBegan(model="m", system="", tools=()), UserTurn(content=())]


def reason(code):
    return Reason(code=code, detail="")


def ended(code, **more):
    return Outcome(kind=reason(code).traits.outcome, reason=reason(code), **more)


def judged(*gates, verdict="unproved", why=None, **more):
    proof = Proof(verdict=verdict, reasons=tuple(map(reason, gates)), **more)
    kind = "unproved" if why else verdict
    return Outcome(kind=kind, reason=why and reason(why), proof=proof, work=WORK)


def as_attempt(number, outcome, **more):
    return outcome.model_copy(update={"attempt": number, "attempts": number, **more})


def paid(usd):
    return AssistantTurn(content=(), stop_reason="tool_use", usage=Usage(), cost_usd=usd)


DRAFT = judged("not_green")
SECOND = AttemptBegan(number=2, previous=DRAFT)


@pytest.mark.parametrize(
    ("outcome", "is_wanted"),
    [
        (DRAFT, True),
        (judged("not_green", why="gave_up"), True),
        (judged("not_red", why="no_test"), True),
        (judged("claim_not_accepted", "regression"), True),
        *((ended(code), True) for code in ("stuck", "no_submit", "gave_up", "context_full")),
        (judged(verdict="proved"), False),
        (judged(verdict="checked"), False),
        (judged("claim_not_accepted"), False),
        (judged("not_green", why="budget_daily"), False),
        (Outcome(kind="answered"), False),
        *((ended(code), False) for code in ("question", "approve_plan", "stopped", "budget_usd")),
        *((ended(code), False) for code in ("refusal", "model_error", "no_recipe", "secrets")),
    ],
)
def test_only_a_stuck_or_unproved_attempt_is_followed_by_another(outcome, is_wanted):
    assert wants_another(outcome, RunView([]), 2, RunLimits()) == is_wanted


@pytest.mark.parametrize(
    ("events", "allowed", "is_wanted"),
    [
        ([], 1, False),
        ([SECOND], 2, False),
        ([paid(2), SECOND, paid(2)], 3, True),
        ([paid(3), SECOND, paid(2)], 3, False),
        ([paid(5), Ended(outcome=DRAFT), MaintainerMessage(key="retry")], 2, True),
        ([SECOND, Ended(outcome=DRAFT, last_attempt=as_attempt(2, DRAFT))], 2, False),
    ],
)
def test_attempts_share_one_count_and_one_budget(events, allowed, is_wanted):
    assert wants_another(DRAFT, RunView(events), allowed, RunLimits(usd=5)) == is_wanted


WORST_FIRST = [
    ended("sandbox_error"),
    ended("gave_up"),
    ended("stuck", work=WORK),
    Outcome(kind="answered"),
    judged("judge_changed"),
    judged("not_green", why="budget_usd"),
    judged("not_green", "regression"),
    judged("not_green"),
    judged("regression", reproducers=RED, regressions=("a", "b")),
    judged("regression", reproducers=RED, regressions=("a",)),
    judged("claim_not_accepted"),
    judged(verdict="proved", why="budget_usd", reproducers=RED),
    judged(verdict="checked"),
    judged(verdict="proved", reproducers=RED),
]


def chosen(first, second):
    view = RunView([AttemptBegan(number=2, previous=first)])
    return end_of(as_attempt(2, second), view).outcome.attempt


def test_the_better_result_is_chosen_in_either_order_and_of_equals_the_first():
    for worse, better in combinations(WORST_FIRST, 2):
        assert (chosen(worse, better), chosen(better, worse)) == (2, 1), (worse, better)
    assert {chosen(each, each) for each in WORST_FIRST} == {1}


def test_an_earlier_result_is_given_with_the_cost_of_every_attempt():
    last = as_attempt(2, ended("model_error"), cost_usd=3, seconds=9)

    end = end_of(last, RunView([SECOND]))

    assert end.outcome == DRAFT.model_copy(update={"attempts": 2, "cost_usd": 3, "seconds": 9})
    assert end.last_attempt == last


async def test_a_question_keeps_the_earlier_result_for_later_or_until_nobody_answers(journal):
    question = as_attempt(2, ended("question"))
    await journal.append(SECOND)
    await journal.append(end_of(question, journal.view))

    assert (journal.view.outcome, journal.view.attempts.current) == (question, 2)
    assert end_of(as_attempt(2, ended("stuck")), journal.view).outcome.proof == DRAFT.proof
    assert (await stop_waiting(journal)).proof == journal.view.outcome.proof == DRAFT.proof


def test_an_attempt_that_lost_is_not_chosen_after_a_maintainer_has_replied():
    better = as_attempt(2, judged("regression", reproducers=RED))
    events = [SECOND, end_of(better, RunView([SECOND])), MaintainerMessage(key="Not like that")]
    stuck = as_attempt(2, ended("stuck"))

    assert end_of(stuck, RunView(events)).outcome == stuck


def work_of(name):
    return [
        *OPENING,
        Planned(plan=Plan(steps=(name,))),
        WorkSaved(patch=name.encode()),
        Proved(base="b", tree=name, proof=DRAFT.proof),
        UserTurn(content=()),
    ]


def test_a_new_attempt_has_the_accepted_tests_and_nothing_else_even_after_a_crash():
    reproduced = Reproduced(files=("t.py",), tests=(), test_tree="t", reproducers=RED)
    previous = DRAFT.model_copy(update={"test_edited": True})
    began = AttemptBegan(number=2, previous=previous, reproduced=reproduced, tests=b"tests")

    view = RunView([*work_of("first"), began, Began()])

    assert (view.completed.saved_work.patch, view.reproduced) == (b"tests", reproduced)
    assert (view.plan, view.proof, view.refused) == (None, None, [])
    assert (view.can_resume_conversation, view.test_edited) == (False, True)
    assert view.attempts.others == [previous]


@pytest.mark.parametrize(("attempt", "name"), [(1, "first"), (2, "second")])
def test_a_resumed_run_continues_the_chosen_attempt(attempt, name):
    end = Ended(outcome=as_attempt(attempt, DRAFT), last_attempt=as_attempt(2, DRAFT))

    view = RunView([*work_of("first"), SECOND, *work_of("second"), end, MaintainerMessage(key="")])

    assert (view.plan.steps, view.last_proved[1]) == ((name,), name)
    assert view.completed.saved_work.patch == name.encode()
    assert view.can_resume_conversation == (attempt == 2)
    assert [each.attempt for each in view.attempts.others] == [3 - attempt]


def test_a_dependency_is_approved_only_for_the_attempt_that_asked():
    approval = MaintainerMessage(key="", approval=reason("approve_dependency"))
    events = [*work_of("first"), SECOND, *work_of("second"), approval]
    back = Ended(outcome=DRAFT, last_attempt=as_attempt(2, DRAFT))

    assert RunView(events).work_with_approved_dependencies.patch == b"second"
    assert RunView([*events, back]).work_with_approved_dependencies is None


@pytest.mark.slow
async def test_a_draft_outlasts_a_failed_attempt_and_a_third_is_proved_after_a_reply(play, journal):
    files = {".github/reprobot.yml": calc.CONFIG + "attempts: 3\n"}
    wrong = call("edit", path="calc.py", old="a - b", new="a * b")
    look = call("bash", command="cat calc.py tests/test_add.py; ls")
    litter = call("bash", command="touch litter")
    script = [calc.RED + wrong + litter + calc.GIVE_UP, look, error(402)]

    first = await play(script, files=files, stronger="claude-opus-4-8")

    draft = first.outcome
    assert (draft.kind, draft.attempt, draft.attempts) == ("unproved", 1, 2)
    assert (draft.model, draft.plan.steps[0]) == ("claude-sonnet-5-6", "Reproduce the wrong sum")
    assert b"a * b" in draft.work.whole
    assert draft.cost_usd == journal.view.cost_usd
    assert [each["model"] for each in first.requests[1:]] == ["claude-opus-4-8"] * 2
    [note] = last_results(first.requests[1])
    assert all(each in note for each in ("Nothing more to try", "not_green", "+    return a * b"))
    [seen] = last_results(first.requests[2])
    assert ("a - b" in seen, "test_add(self)" in seen, "litter" in seen) == (True, True, False)

    reply = Post(author="maintainer", role="writer", text="Try a plus sign.")
    await journal.append(MaintainerMessage(key="1", posts=(reply,)))
    script = [look, calc.GIVE_UP, call("plan", steps=["Add"]) + calc.FIX + calc.submit()]

    second = await play(script, stronger="claude-opus-4-8")

    fix = second.outcome
    assert "return a * b" in last_results(second.requests[1])[0]
    assert [each["model"][7:11] for each in second.requests] == ["sonn", "sonn", "opus"]
    assert reply.text in last_results(second.requests[2])[0]
    assert (fix.kind, fix.attempt, fix.attempts, fix.plan.steps) == ("proved", 3, 3, ("Add",))
    assert set(await second.changes()) == {"calc.py", "tests/test_add.py"}


def test_a_change_made_before_a_maintainer_wrote_is_chosen_only_over_none():
    told = MaintainerMessage(key="1", posts=(Post(author="ada", role="writer", text="Not a.py"),))
    view = RunView([SECOND, told])

    assert end_of(as_attempt(2, judged("not_green", "regression")), view).outcome.attempt == 2
    assert end_of(as_attempt(2, ended("stuck")), view).outcome.attempt == 1
