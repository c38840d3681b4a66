"""Tests that linters run before the proof. The model is scripted."""

import pytest

from bot.agent.budget import RunLimits
from bot.domain.events import CommandRan
from standins.claude import call
from tests import calc
from tests.calc import RED, submit

pytestmark = [pytest.mark.anyio, pytest.mark.slow]

CHECK = "checks: [{name: notes, command: '! grep -Hn TODO calc.py'}]\n"
FILES = {".github/reprobot.yml": calc.CONFIG + CHECK}
UNTIDY_FIX = call("edit", path="calc.py", old="a - b", new="a + b  # TODO")


async def test_a_finding_goes_back_before_any_proof_is_spent(play, journal):
    tidy = call("edit", path="calc.py", old="  # TODO", new="")
    played = await play([RED, UNTIDY_FIX + submit(), tidy + submit()], files=FILES)

    purposes = [each.purpose for each in journal.view.all(CommandRan)]
    assert "\n    ! grep -Hn TODO calc.py\n" in played.opening
    assert (played.outcome.kind, played.outcome.proof.findings) == ("proved", ())
    assert [each for each in purposes if each.endswith("with the change")] == [
        "notes with the change",
        "notes with the change",
        "tests with the change",
        "check it yourself, with the change",
    ]
    failed = {each.purpose: each for each in journal.view.commands if each.failed}
    assert failed["notes with the change"].role == "check"
    assert failed["check it yourself, without the fix"].role == "test"
    assert not any(each.went_wrong for each in failed.values())


async def test_a_change_that_linters_sent_back_is_proved_if_the_budget_runs_out(play):
    spoil = call("edit", path="calc.py", old="a + b", new="a +")
    script = [RED, UNTIDY_FIX + submit(), spoil]
    played = await play(script, files=FILES, limits=RunLimits(turns=3))

    assert played.outcome.kind == "proved"
    assert [finding.check for finding in played.outcome.proof.findings] == ["notes"]
