"""Tests of choosing among recipes, with the workspace and the suite's results given."""

from dataclasses import dataclass
from datetime import date

import pytest

from bot.config import Config, Suite
from bot.languages.base.results import Result, Results
from bot.proof import BrokenBase
from bot.recipes.candidates import Candidate
from bot.run import choose
from bot.workspace import Recipe
from bot.workspace.workspace import SetupFailed

pytestmark = pytest.mark.anyio


def results(passed, failed=0, skipped=0, why=""):
    statuses = ["passed"] * passed + ["failed"] * failed + ["skipped"] * skipped
    return Results.of(Result(str(n), each, "t.py", str(n), why) for n, each in enumerate(statuses))


FAILING_SCRIPT = Results.of([Result("a.test.js::a", "failed", "a.test.js", "a")])


@dataclass
class Ready:
    """Stands for both a workspace and its prover."""

    results: Results
    from_cache: bool
    previous = None

    async def check_base(self):
        if self.results.tests and not self.results.having("passed"):
            raise BrokenBase("No test passes on base.")

    async def results_on_base(self):
        return None, self.results


def candidate(name):
    def recipe_for(config):
        setup = (name, *config.system_packages)
        return Recipe(setup, env=config.env, suites=(Suite(runner="pytest"),))

    return Candidate(name, Config(), {}, recipe_for, is_last_resort=name == "lesser")


def label(each):
    return " ".join([*each.recipe.setup, *["dated"] * bool(each.recipe.env)])


@pytest.fixture
def search(run_context):
    cached = set()

    async def search(outcomes):
        tried = []

        async def set_up(each, fresh):
            name = label(each)
            tried.extend([name] * (name in outcomes))
            if not isinstance(outcome := outcomes.get(name), Results):
                raise SetupFailed(outcome or f"{name} cannot be installed.")
            ready = Ready(outcome, name in cached and not fresh)
            cached.add(name)
            return ready

        chooser = choose.Chooser(set_up, date(2024, 1, 1), lambda ready: ready)
        listed = [candidate(name) for name in outcomes if " " not in name]
        best = await chooser.choose(listed, run_context.cache, "shop")
        return label(best.candidate), tried, chooser

    return search


@pytest.mark.parametrize(
    ("outcomes", "chosen", "tried"),
    [
        ({"a": results(100, 1), "b": results(200)}, "a", "a"),
        ({"a": results(9, 0, 90, "only on Windows"), "b": results(99)}, "a", "a"),
        ({"a": results(9, 0, 90, "PyYAML is not installed"), "b": results(99)}, "b", "a,b"),
        ({"a": results(9, 5, 0, "getaddrinfo EAI_AGAIN"), "b": results(99)}, "a", "a"),
        ({"a": results(0), "b": results(7)}, "b", "a,b"),
        ({"a": results(0), "lesser": results(0), "a dated": results(0)}, "a", "a"),
        ({"a": None, "b": results(0, 5), "c": results(5)}, "c", "a,b,c"),
        ({"a": results(90, 10), "lesser": results(99), "b": results(50)}, "a", "a,b"),
        ({"a": None, "b": results(2, 8)}, "b", "a,b"),
        ({"a": None, "lesser": results(9), "b": results(50)}, "lesser", "a,lesser"),
        (
            {"a": results(1, 9), "b": results(5, 5), "b dated": results(10)},
            "b dated",
            "a,b,b dated",
        ),
        (
            {"a": "pg_config executable not found", "a libpq-dev": results(9), "b": results(5)},
            "a libpq-dev",
            "a,a libpq-dev",
        ),
        ({"a": results(100) + FAILING_SCRIPT, "b": results(101)}, "b", "a,b"),
    ],
)
async def test_the_search_ends_at_a_good_recipe_and_takes_the_best(search, outcomes, chosen, tried):
    assert (await search(outcomes))[:2] == (chosen, tried.split(","))
    assert (await search(outcomes))[:2] == (chosen, [chosen])


async def test_a_usable_recipe_is_improved_only_for_a_while(search, monkeypatch):
    monkeypatch.setattr(choose, "IMPROVING_SECONDS", -1)
    outcomes = {"a": results(1, 9), "b": results(6, 4), "c": results(10)}
    assert (await search(outcomes))[:2] == ("b", ["a", "b"])


async def test_a_recipe_that_could_not_be_set_up_is_tried_again_later(search, monkeypatch):
    monkeypatch.setattr(choose, "SETTLING_SECONDS", -1)
    assert (await search({"a": None, "lesser": results(5)}))[0] == "lesser"
    assert (await search({"a": results(9), "lesser": results(5)}))[0] == "a"


async def test_a_remembered_recipe_that_breaks_is_set_up_afresh_and_then_replaced(search):
    await search({"a": results(5), "b": results(5)})
    assert (await search({"a": results(0, 5), "b": results(5)}))[:2] == ("b", ["a", "a", "b"])


async def test_the_failure_is_that_of_the_recipe_that_got_furthest(search):
    *_, chooser = await search({"a": None, "b": results(0, 5)})
    error = chooser.failure()

    assert isinstance(error, BrokenBase)
    assert "With b:\n\nNo test passes on base." in str(error)
    assert "With a: a cannot be installed." in str(error)
