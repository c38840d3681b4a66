"""Tests of `submit` with a claim, and of what goes back to the model. The model is scripted."""

import pytest

from bot.agent.budget import RunLimits
from standins.claude import call
from tests import calc
from tests.calc import GIVE_UP, PLAN, REPRODUCE, submit
from tests.run.test_second_review import BACKED, HALF_SOLVE, REVIEWED, TRY, with_reviewer

pytestmark = pytest.mark.anyio

REFACTOR = call("edit", path="calc.py", old="a * 2", new="a + a")
NAMED = calc.TASK.model_copy(update={"claim": "refactor"})


async def test_a_named_claim_is_told_to_the_model_and_needs_no_reproduction(play):
    played = await play([REFACTOR + submit()], task=NAMED)

    assert "A maintainer has named the claim `refactor`" in played.opening
    assert (played.outcome.kind, played.outcome.proof.claim) == ("checked", "refactor")


@pytest.mark.slow
async def test_unsubmitted_work_is_proved_under_the_named_claim(play):
    played = await play([REFACTOR], task=NAMED, limits=RunLimits(turns=1))

    proof = played.outcome.proof
    assert (played.outcome.kind, proof.claim, proof.verdict) == ("unproved", "refactor", "checked")


@pytest.mark.slow
async def test_a_change_of_behaviour_is_refused_as_a_refactor(play):
    triple = call("edit", path="calc.py", old="a * 2", new="a * 3")
    played = await play([triple + submit(claim="refactor"), GIVE_UP])

    assert "The proof does not hold for the claim `refactor`" in played.sent_to_model[-1]
    assert not played.outcome.offers_change


@pytest.mark.slow
async def test_a_refused_proposal_is_inspected_and_stays_a_proposal_if_the_budget_ends(play):
    untested = call("edit", path="calc.py", old="a - b", new="-b + a")
    played = await play([untested + submit(claim="refactor")], limits=RunLimits(turns=1))

    proof = played.outcome.proof
    assert (proof.claim, proof.verdict) == ("refactor", "unproved")
    assert "secrets" in {check.name for check in proof.checks}


@pytest.mark.slow
async def test_a_weak_test_goes_back_once_with_what_to_do(play):
    loose = calc.module_with("test_add", "assert calc.add(1, 2) > 0")
    write = call("write", path="tests/test_add.py", content=loose)
    fix = call("edit", path="calc.py", old="a - b", new="a + b if b != 0 else a")
    played = await play([PLAN + write + REPRODUCE, fix + submit(), submit()])

    assert "Add an assertion that tells each from the right one" in played.sent_to_model[-1]
    assert played.outcome.kind == "proved"
    assert "mutants" in {finding.check for finding in played.outcome.proof.findings}


@pytest.mark.slow
async def test_a_counter_example_stays_on_a_fallback_that_no_reviewer_saw(play):
    untidy = call("edit", path="calc.py", old="def double", new="# TODO\ndef double")
    scripted = with_reviewer([*HALF_SOLVE, untidy + submit()], [TRY + BACKED])
    check = "checks: [{name: notes, command: '! grep -Hn TODO calc.py'}]\n"

    def reply(request):
        return GIVE_UP if "(notes)" in str(request["messages"][-1]) else scripted(request)

    played = await play(reply, files={path: text + check for path, text in REVIEWED.items()})

    assert b"TODO" in (await played.changes())["calc.py"][1]
    assert "counter_example" in {each.code for each in played.outcome.proof.weaknesses}
