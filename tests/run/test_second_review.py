"""Tests of the second review and the rounds of fixes after it. Both models are scripted."""

import shutil

import pytest

from bot import report
from bot.agent.budget import RunLimits
from bot.domain.events import AssistantTurn
from bot.redaction import Redactor
from bot.store import Journal
from standins.claude import call, error, refuse, say
from tests import calc
from tests.calc import SOLVE, submit

pytestmark = pytest.mark.anyio

REVIEWED = {".github/reprobot.yml": calc.CONFIG.replace("review: false", "")}


def objection(message="This is not right.", line=2):
    return call("report", findings=[{"path": "calc.py", "line": line, "message": message}])


def described(played, journal):
    return report.description(
        calc.TASK, played.outcome, [report.Round(journal.events)], redact=Redactor()
    ).body


@pytest.mark.parametrize(
    ("replies", "cause"),
    [
        ([error(400)], "the model failed"),
        (
            [objection(line=900), call("write", path="a", content=""), *[say("LGTM")] * 3],
            "no usable",
        ),
    ],
)
async def test_a_review_that_fails_or_is_nonsense_is_not_run(play, journal, replies, cause):
    played = await play([*SOLVE, *replies], files=REVIEWED)

    assert played.outcome.kind == "proved"
    assert cause in described(played, journal).partition("; second review (")[2]


@pytest.mark.slow
async def test_there_are_two_rounds_at_most(play):
    script = [*SOLVE, objection("The first objection.")]
    for name in ("add", "double"):
        script += [calc.comment_on(name) + submit(), objection(f"An objection to {name}.")]
    played = await play(script, files=REVIEWED)

    assert played.outcome.kind == "proved"
    assert [f.message for f in played.outcome.proof.findings] == ["An objection to double."]


async def test_a_fix_round_that_runs_out_of_budget_leaves_the_proved_change(play):
    spoil = call("edit", path="calc.py", old="a + b", new="a +")
    played = await play([*SOLVE, objection(), spoil], files=REVIEWED, limits=RunLimits(turns=4))

    assert played.outcome.kind == "proved"
    assert b"a + b" in (await played.changes())["calc.py"][1]
    assert [finding.check for finding in played.outcome.proof.findings] == ["review"]


@pytest.mark.slow
async def test_a_change_that_was_sent_back_can_be_offered_from_another_machine(
    play, journal, database
):
    named, scratch = (call("write", path=path, content="text\n") for path in ("NEWS.md", "scratch"))
    spoil = call("edit", path="calc.py", old="a + b", new="a +")
    hand_in = submit(new_files=["NEWS.md"]) + spoil
    script = [calc.RED + calc.FIX + named + scratch, hand_in, objection(), calc.GIVE_UP]
    first = await play(script, files=REVIEWED)
    so_far = journal.events[: journal.events.index(journal.view.last(AssistantTurn))]
    shutil.rmtree(first.mirror.path)

    moved = await play([calc.GIVE_UP], log=Journal(database, "moved", so_far))

    assert moved.outcome.work == first.outcome.work
    assert (await moved.changes()).keys() == {"calc.py", "tests/test_add.py", "NEWS.md"}


@pytest.mark.slow
async def test_a_happy_reviewer_cannot_raise_a_verdict(play):
    script = [calc.FIX + submit(no_test_reason="Too hard."), call("report", findings=[])]
    played = await play(script, files=REVIEWED)

    assert (played.outcome.kind, played.outcome.proof.verdict) == ("unproved", "unproved")
    assert played.outcome.proof.checks[-1].name == "review"


async def test_a_check_that_cannot_run_is_never_shown_as_clean(play, journal):
    checks = "checks: [no-such-linter, 'false', {name: old, command: 'grep -q \"a - b\" calc.py'}]"
    played = await play([*SOLVE, submit()], files={".github/reprobot.yml": calc.CONFIG + checks})

    text = described(played, journal)
    assert "Not run: no-such-linter (it is not installed); false (it exited with 1" in text
    assert "- (old): It passes on base, but here it exited with 1" in text


async def test_the_fallback_that_wrote_the_change_is_credited_and_not_its_reviewer(play):
    script = [refuse("cyber"), *SOLVE, call("report", findings=[])]
    played = await play(script, files=REVIEWED, fallback="claude-opus-4-8")

    assert played.requests[-1]["model"] == "claude-sonnet-5-6"
    assert (played.outcome.kind, played.outcome.model) == ("proved", "claude-opus-4-8")
