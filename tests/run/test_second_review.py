"""Tests of the second review and the rounds of fixes after it. Both models are scripted."""

import shutil

import pytest

from bot import report
from bot.agent.budget import RunLimits
from bot.domain.events import AssistantTurn, UserTurn
from bot.redaction import Redactor
from bot.store import Journal
from standins.claude import call, error, last_results, refuse, say
from tests import calc
from tests.calc import SOLVE, submit

pytestmark = pytest.mark.anyio

REVIEWED = {".github/reprobot.yml": calc.CONFIG.replace("review: false", "")}


def objection(message="This is not right.", line=2):
    return call("report", findings=[{"path": "calc.py", "line": line, "message": message}])


SPECIAL_CASE = call("edit", path="calc.py", old="a - b", new="3 if a == 1 else a - b")
MORE = "tests/test_more.py"
OTHER_SUM = calc.module_with("test_other", "self.assertEqual(calc.add(2, 2), 4)")
TRY = call("counter_example", path=MORE, content=OTHER_SUM)
BACKED = call(
    "report", findings=[{"path": "calc.py", "line": 2, "message": "Only 1 is added.", "test": MORE}]
)
CONTENT = call("report", findings=[])
HALF_SOLVE = [calc.RED, SPECIAL_CASE + submit()]


def with_reviewer(author, reviewer):
    """Script two conversations. The author submits again if the checks send a change back."""
    author, reviewer = iter(author), iter(reviewer)

    def reply(request):
        if request["tools"][-1]["name"] == "report":
            return next(reviewer)
        return submit() if "what the checks found" in last_results(request)[-1] else next(author)

    return reply


def told(journal, about):
    turns = [turn for turn in journal.view.all(UserTurn) if turn.about == about]
    return [block.get("content") or block["text"] for turn in turns for block in turn.content]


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


@pytest.mark.slow
async def test_a_counter_example_goes_to_the_author_and_is_gone_once_it_passes(play, journal):
    fix = call("edit", path="calc.py", old="3 if a == 1 else a - b", new="a + b")
    script = with_reviewer([*HALF_SOLVE, fix + submit()], [BACKED, TRY, BACKED, CONTENT])
    played = await play(script, files=REVIEWED)

    assert "have not passed tests/test_more.py" in told(journal, "review")[1]
    (sent,) = [text for text in told(journal, "task") if "second reviewer" in text]
    assert "calc.py:2 (counter_example): Only 1 is added." in sent
    assert "the change misses this case: AssertionError: 0 != 4" in sent
    assert "self.assertEqual(calc.add(2, 2), 4)" in sent
    proof = played.outcome.proof
    assert (proof.verdict, proof.findings, proof.weaknesses) == ("proved", (), ())
    assert (await played.changes()).keys() == {"calc.py", "tests/test_add.py"}


@pytest.mark.slow
@pytest.mark.parametrize("second_review", [CONTENT, error(400)])
async def test_a_counter_example_is_a_weakness_while_it_fails(play, second_review):
    author = [*HALF_SOLVE, calc.comment_on("add") + submit(), submit()]
    script = with_reviewer(author, [TRY + BACKED, second_review, second_review])
    proof = (await play(script, files=REVIEWED)).outcome.proof

    assert proof.verdict == "proved"
    assert [weakness.code for weakness in proof.checks[-1].weaknesses] == ["counter_example"]
    assert "still fails" in proof.checks[-1].findings[0].message


async def test_nothing_that_the_reviewer_runs_reaches_the_author(play, journal):
    config = {path: f"{text}approve:\n  commands: [touch]\n" for path, text in REVIEWED.items()}
    spoil = call("bash", command="grep 'a + b' calc.py && echo spoilt > calc.py")
    held = call("bash", command="touch held") + call("bash", command="cat calc.py; ls")
    look = call("bash", command="cat calc.py")
    played = await play([*SOLVE, spoil + held, objection(), look, submit()], files=config)

    _, spoilt, refused, after, _ = told(journal, "review")
    assert ("a + b" in spoilt, "spoilt" in after, "held" in after) == (True, True, False)
    assert refused.startswith("Not run")
    assert "a + b" in told(journal, "task")[-2]
    assert played.outcome.kind == "proved"
    assert b"a + b" in (await played.changes())["calc.py"][1]


@pytest.mark.slow
async def test_a_review_goes_on_after_a_restart_with_its_test(play, journal, database):
    reviewer = [call("bash", command="touch scratch") + TRY, CONTENT]
    await play(with_reviewer(HALF_SOLVE, reviewer), files=REVIEWED)
    so_far = journal.events[: journal.events.index(journal.view.last(AssistantTurn))]
    resumed = Journal(database, "resumed", so_far)

    reviewer = [call("bash", command="ls"), BACKED]
    played = await play(with_reviewer([submit()], reviewer), log=resumed)

    listing = told(resumed, "review")[-2]
    assert ("a new sandbox" in listing, "scratch" in listing) == (True, False)
    assert "counter_example" in [weakness.code for weakness in played.outcome.proof.weaknesses]
