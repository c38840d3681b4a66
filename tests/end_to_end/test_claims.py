"""Tests of what carries over from one proof of a pull request to the next. Models are scripted."""

from standins.claude import call
from tests import calc
from tests.run.test_second_review import BACKED, HALF_SOLVE, REVIEWED, TRY, with_reviewer


def last_check(repo):
    return [run.conclusion for run in repo.checks.runs if run.name == "Reprobot"][-1]


def state(repo, pull):
    return pull.body.partition(" #1.")[0], pull.draft, last_check(repo)


def test_a_proposed_refactor_counts_once_a_writer_accepts_it_and_outlasts_a_push(world):
    repo = world.repo()
    rewrite = call("edit", path="calc.py", old="a * 2", new="a + a")
    world.label(repo, [rewrite + calc.submit(claim="refactor")], author="maintainer")
    assert world.finished() == "unproved"
    pull = repo.pulls[-1]
    assert "### ✋ Behaviour unchanged" in pull.body
    assert state(repo, pull) == ("Refers to", True, "neutral")

    world.then()
    pull.comment("stranger", "/agent accept")
    assert world.nothing_started()

    pull.comment("maintainer", "/agent accept")
    assert world.finished() == "checked"
    assert state(repo, pull) == ("Fixes", False, "success")
    assert pull.comments[-1].body.startswith("### ☑️ Behaviour unchanged")

    repo.commit(pull.head, {"calc.py": calc.SOURCE.replace("a * 2", "2 * a")}, by="maintainer")
    assert world.finished() == "checked"
    assert world.claude.requests == []


def test_an_accepted_regression_is_excused_until_the_next_push(world):
    old = calc.module_with("test_old", "assert calc.add(1, 1) == 0")
    repo = world.repo(calc.FILES | {"tests/test_old.py": old})
    rewrite = call("edit", path="tests/test_old.py", old="(1, 1)", new="(0, 0)")
    world.label(repo, [rewrite + calc.RED, calc.FIX + calc.submit()], author="maintainer")
    assert world.finished() == "unproved"
    pull = repo.pulls[-1]
    assert state(repo, pull) == ("Refers to", True, "failure")
    for text in "calc.add(1, 1) == 0\n```\n\n</td>", "calc.add(0, 0)", "`/agent accept`":
        assert text in pull.body

    world.then()
    pull.comment("maintainer", "/agent accept")
    assert world.finished() == "proved"
    assert state(repo, pull) == ("Fixes", False, "success")
    assert "**Accepted** by `maintainer`" in pull.body

    repo.commit(pull.head, {"calc.py": calc.SOURCE.replace("a - b", "b + a")}, by="maintainer")
    assert world.finished() == "unproved"
    assert state(repo, pull) == ("Refers to", True, "failure")
    assert "**Accepted**" not in pull.body
    assert world.claude.requests == []


def test_a_counter_example_is_still_shown_after_proofs_with_no_reviewer(world):
    script = with_reviewer([*HALF_SOLVE, calc.submit()], [TRY + BACKED])
    repo, pull = world.open_pull(world.repo(calc.FILES | REVIEWED), script)

    pull.comment("maintainer", "/agent claim fix")
    assert world.finished() == "proved"
    assert "the reviewer found a counter-example" in pull.comments[-1].body
    assert "**confirmed** by a test that the harness ran): Only 1 is added." in pull.body

    repo.commit(pull.head, {"README.md": "Sums.\n"}, by="maintainer")
    assert world.finished() == "proved"
    assert "the reviewer found a counter-example" in pull.body
    assert "its counter-examples were not run again" in pull.body
