import pytest

from bot import report
from bot.config import Suite
from bot.redaction import Redactor
from bot.store import Journal
from bot.store.cache import Cache
from bot.workspace import Recipe
from standins.claude import call
from tests import calc

pytestmark = pytest.mark.anyio

# Nothing here looks like a project that can be detected.
UNKNOWN = {
    ".github/reprobot.yml": "review: false\n",
    "calc.py": None,
    "tests/test_calc.py": None,
    "sum.sh": "echo $(($1 - $2))\n",
    "t/sum.t": 'echo 1..1; [ "$(sh sum.sh 1 0)" = 1 ] && echo ok 1 zero || echo not ok 1 zero\n',
}
RECIPE = "test: {runner: tap, command: sh t/sum.t, paths: [t]}"
MORE = (
    'echo 1..2; echo ok 1 zero; [ "$(sh sum.sh 1 2)" = 3 ] && echo ok 2 two || echo not ok 2 two\n'
)


async def test_a_model_that_never_sees_the_issue_finds_a_recipe_which_is_offered_and_kept(
    play, journal, database
):
    played = await play(
        [
            call("recipe", config="label: mine\n" + RECIPE)
            + call("recipe", config="test: {runner: tap, command: echo all good}"),
            call("recipe", config=RECIPE),
            calc.PLAN
            + call("write", path="t/sum.t", content=MORE)
            + call("reproduce", files=["t/sum.t"]),
            call("edit", path="sum.sh", old="-", new="+") + calc.submit(),
        ],
        files=UNKNOWN,
    )

    set_up = repr(played.requests[:2])
    assert "only these keys" in set_up
    assert "gave no result" in set_up
    assert calc.TITLE not in set_up
    assert calc.BODY not in set_up
    assert played.outcome.kind == "proved"
    text = report.description(
        calc.TASK, played.outcome, [report.Round(journal.events)], redact=Redactor()
    )
    assert f"```yaml\n{RECIPE}\n```" in text.body

    await Cache(database, size=0).put("anything", "evicts all")
    again = await play([calc.GIVE_UP], log=Journal(database, "second"))
    assert calc.TITLE in again.opening


async def test_when_the_model_finds_none_either_both_causes_are_given(play):
    played = await play([call("give_up", reason="It needs a mainframe.")], files=UNKNOWN)

    assert (played.outcome.kind, played.outcome.reason.code) == ("failed", "no_recipe")
    assert "It needs a mainframe." in played.outcome.reason.detail


@pytest.mark.parametrize(("setup", "requests"), [("exit 137", 0), ("exit 1", 1)])
async def test_no_model_is_paid_to_look_for_a_recipe_when_set_up_ran_out_of_memory(
    play, monkeypatch, setup, requests
):
    detected = Recipe(setup=(setup,), suites=(Suite(runner="script"),))
    monkeypatch.setattr("bot.recipes.candidates.recipe_for", lambda *_: detected)
    played = await play([calc.GIVE_UP], files=UNKNOWN)

    assert (played.outcome.reason.code, len(played.requests)) == ("setup_failed", requests)
    assert ("out of memory" in played.outcome.reason.detail) == (not requests)
