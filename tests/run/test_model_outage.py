"""Tests of a model outage that outlasts the retries, in each conversation of a run."""

from unittest.mock import Mock

import pytest

from bot.agent.budget import RunLimits
from bot.agent.models.base import ModelUnavailable
from bot.domain.events import Ended
from bot.errors import ReprobotError
from bot.store import Journal
from sandbox.retry import NO_RETRY
from standins.claude import call, say
from tests.calc import GIVE_UP, SOLVE, TITLE
from tests.run.test_recipe_search import RECIPE, UNKNOWN
from tests.run.test_second_review import REVIEWED, objection

pytestmark = pytest.mark.anyio

OVERLOAD = say("Let me").broken("error_event")


class Outage(ReprobotError):
    is_transient = True


@pytest.fixture
def interrupt(play, journal, database):
    async def interrupt(script, files):
        """Play the script up to an outage, and return the journal from which to resume."""
        limits = RunLimits(resumable=True)
        with pytest.raises(ModelUnavailable):
            await play([*script, OVERLOAD], files=files, limits=limits, retry=NO_RETRY)
        assert not journal.view.all(Ended)
        return await Journal.open(database, journal.run_id)

    return interrupt


@pytest.mark.slow
async def test_a_review_continues_after_it(play, interrupt):
    log = await interrupt([*SOLVE, call("read", path="calc.py")], REVIEWED)
    played = await play([call("report", findings=[])], log=log)

    assert "a + b" in played.sent_to_model[-1]
    assert played.outcome.kind == "proved"
    assert not played.outcome.proof.checks[-1].not_run


@pytest.mark.slow
async def test_a_change_that_was_sent_back_is_still_worked_on_after_it(play, interrupt):
    log = await interrupt([*SOLVE, objection("Negative numbers break it.")], REVIEWED)
    played = await play([GIVE_UP], log=log)

    assert "Negative numbers break it." in "".join(played.sent_to_model)


async def test_a_recipe_is_still_looked_for_after_it(play, interrupt):
    played = await play([GIVE_UP], log=await interrupt([], UNKNOWN))

    assert played.outcome.reason.code == "no_recipe"
    assert TITLE not in played.opening


async def test_a_run_that_nobody_will_resume_keeps_its_proved_change(play):
    played = await play([*SOLVE, OVERLOAD], files=REVIEWED, retry=NO_RETRY)

    assert played.outcome.kind == "proved"
    assert "Overloaded" in played.outcome.proof.checks[-1].not_run


async def test_an_outage_while_a_recipe_is_tried_is_not_blamed_on_the_recipe(play, monkeypatch):
    monkeypatch.setattr("bot.run.recipe.prepared", Mock(side_effect=Outage("Try later.")))
    with pytest.raises(Outage):
        await play([call("recipe", config=RECIPE)], files=UNKNOWN, limits=RunLimits(resumable=True))
