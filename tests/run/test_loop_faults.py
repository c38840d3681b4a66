"""Tests of what a run keeps and reports when a model or a command misbehaves.

The loop's own rules are tested in tests/agent.
"""

import re

import pytest

from bot.agent.budget import RunLimits
from bot.domain.events import CommandRan, WorkSaved
from bot.run.converse import task_tools
from bot.store import Journal
from bot.workspace.clone import Clone
from sandbox.retry import NO_RETRY
from standins.claude import call, error, last_results, say
from tests import calc
from tests.calc import FIX, GIVE_UP, RED
from tests.timing import with_enough_time

pytestmark = pytest.mark.anyio

LOOK = call("bash", command="echo looking")


async def test_work_that_was_never_submitted_is_not_a_success(play):
    played = await play([RED, FIX, say("Done."), say("Done."), say("Done.")])

    assert (played.outcome.kind, played.outcome.reason.code) == ("unproved", "no_submit")


@pytest.mark.parametrize(
    ("code", "limits", "last"),
    [
        ("budget_turns", RunLimits(turns=1), FIX),
        ("budget_usd", RunLimits(usd=1), FIX.using(output=100_000)),
    ],
)
async def test_a_limit_is_named_and_the_work_is_kept(play, code, limits, last):
    played = await play([last], limits=limits)

    assert (played.outcome.kind, played.outcome.reason.code) == ("unproved", code)
    assert b"+    return a + b" in played.outcome.work.whole
    assert len(played.requests) == 1


async def test_the_time_limit_ends_a_command_and_the_work_is_kept(play, database):
    async def check(seconds):
        played = await play(
            [FIX + call("bash", command="sleep 999", timeout=999)],
            limits=RunLimits(minutes=seconds / 60),
            log=Journal(database, f"within-{seconds}"),
        )

        assert (played.outcome.kind, played.outcome.reason.code) == ("unproved", "budget_minutes")
        assert b"+    return a + b" in played.outcome.work.whole
        assert len(played.requests) == 1

    await with_enough_time(check, 8)


async def test_a_repository_can_lower_a_limit_but_not_raise_one(play):
    config = calc.CONFIG + "budget: {usd: 500, turns: 5}\n"
    played = await play([LOOK] * 5, files={".github/reprobot.yml": config})

    assert "5 replies, 45 minutes and $5.00" in played.opening
    assert sum("budget of turns is spent" in text for text in played.sent_to_model) == 1
    assert (played.outcome.kind, played.outcome.reason.code) == ("stopped", "budget_turns")


async def test_endless_rate_limits_end_with_an_explanation_with_the_work_saved(play, journal):
    played = await play([FIX, error(429)], retry=NO_RETRY)

    assert (played.outcome.kind, played.outcome.reason.code) == ("failed", "model_error")
    assert b"a + b" in journal.view.last(WorkSaved).patch


async def test_work_is_saved_after_each_turn_that_changes_it_and_looked_for_after_no_other(
    play, journal, monkeypatch
):
    scan, scans = Clone.scan, []
    monkeypatch.setattr(Clone, "scan", lambda *given: scans.append(1) or scan(*given))
    counts = []

    def count(_):
        counts.append(len(scans))
        return LOOK

    changes = [
        call("bash", command="echo '# one' >> calc.py"),
        call("write", path="notes.txt", content="two\n") + LOOK,
        call("bash", command="echo three >> notes.txt"),
        LOOK + call("edit", path="calc.py", old="# one", new="# four"),
        call("bash", command="chmod +x calc.py"),
        call("bash", command="mv tests/test_calc.py ../away"),
        call("bash", command="mv ../away tests/test_moved.py"),
    ]
    await play([*[count] * 4, *(step for each in changes for step in (LOOK, LOOK, each)), GIVE_UP])

    marks = [
        b"+# one",
        b"+two",
        b"+three",
        b"+# four",
        b"new mode 100755",
        b"deleted file",
        b"moved",
    ]
    saves = journal.view.all(WorkSaved)
    assert all(mark in saved.patch for mark, saved in zip(marks, saves, strict=True))
    assert counts[1] == counts[-1] > counts[0]


async def test_bad_calls_are_explained(play):
    bad = call("grep", pattern="x") + call("bash", cmd="ls") + call("read", path="no/such.py")
    played = await play([bad + call("reproduce", files=["../x"]), GIVE_UP])

    unknown, misspelt, missing, _ = played.sent_to_model
    assert "no tool named grep" in unknown
    assert "command: Field required" in misspelt
    assert "no/such.py: No such file" in missing


async def test_commands_that_would_hang_return_with_their_output(play, database):
    async def check(seconds):
        played = await play(
            [
                call("bash", command="echo $$; while :; do sleep 1; done", timeout=seconds)
                + call("bash", command="sleep 999 & echo started")
                + call("bash", command="cat; echo read nothing"),
                lambda request: call(
                    "bash", command=f"kill -0 {last_results(request)[0].split()[0]}"
                ),
                GIVE_UP,
            ],
            log=Journal(database, f"within-{seconds}"),
        )

        endless, background, reader, probe = played.sent_to_model
        assert re.fullmatch(rf"\d+\n\[Killed after {seconds} s.*", endless)
        assert (background, reader) == ("started", "read nothing")
        assert "No such process" in probe

    await with_enough_time(check, 1)


async def test_long_output_is_cut_and_can_be_read_whole_in_pages(play, journal):
    def pages(request):
        lines, one_line, _ = (re.search(r"is in (\S+);", r) for r in last_results(request))
        return call("read", path=lines[1], start=500_000, end=500_001) + call(
            "read", path=one_line[1], column=5_000_000
        )

    half = "head -c 5000000 /dev/zero | tr '\\0' x"
    played = await play(
        [
            call("bash", command="seq 1000000")
            + call("bash", command=f"{half}; printf MIDDLE; {half}")
            + call("bash", command=r"printf '\0\377\033[31mred'"),
            pages,
            GIVE_UP,
        ]
    )

    lines, one_line, binary, middle_lines, middle_of_line = played.sent_to_model
    assert lines.startswith("1\n2\n")
    assert "\n1000000\n" in lines
    assert max(len(lines), len(one_line)) < 13_000
    assert binary == "��red"
    assert middle_lines.startswith("500000\t500000\n500001\t500001\n")
    assert middle_of_line.startswith("1\txMIDDLEx")
    assert max(len(event.output) for event in journal.view.all(CommandRan)) < 70_000


@pytest.mark.slow
async def test_a_model_that_repeats_a_failure_is_told_then_stopped_and_can_continue(play, database):
    scratch = call("write", path="notes.txt", content="remember\n")
    stuck = await play([RED, FIX + scratch, *[call("bash", command="false")] * 5])

    assert "failed 3 times" in stuck.sent_to_model[-2]
    assert (stuck.outcome.kind, stuck.outcome.reason.code) == ("stopped", "stuck")

    reopened = await Journal.open(database, "test-run")
    resumed = await play([call("read", path="notes.txt"), calc.submit()], log=reopened)

    earlier = stuck.requests[-1]["messages"]
    assert resumed.requests[0]["messages"][: len(earlier)] == earlier
    assert resumed.sent_to_model[-1] == "1\tremember"
    assert resumed.outcome.kind == "proved"
    assert set(await resumed.changes()) == {"calc.py", "tests/test_add.py"}


async def test_the_doctor_tries_the_tools_of_a_run_and_none_has_a_bound_on_a_string(play):
    (request,) = (await play([GIVE_UP])).requests

    with_and_without_a_browser = task_tools().definitions(), task_tools(browser=None).definitions()
    assert request["tools"] in with_and_without_a_browser
    assert not re.search("'(maxLength|pattern)'", repr(request["tools"]))
