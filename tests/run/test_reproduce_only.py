"""Runs that only reproduce an issue. The model is scripted, so these test the harness."""

import pytest

from bot import report
from bot.domain import EarlierTest, Tally
from bot.proof import Prover
from bot.redaction import Redactor
from bot.report.run_log.patch import patch_of
from bot.service.jobs.reproduce import result_label
from bot.store import Journal
from standins.claude import call
from tests import calc
from tests.repos import Repo

pytestmark = pytest.mark.anyio

TASK = calc.TASK.model_copy(update={"first_goal": "reproduce"})
WORKING = {"calc.py": calc.SOURCE.replace("a - b", "a + b")}


def comment(played, journal):
    return report.ending(TASK, played.outcome, journal.events, redact=Redactor())


async def test_only_the_test_is_kept_and_a_fix_goes_on_from_it(play, journal, database):
    played = await play([calc.RED, calc.FIX + calc.submit()], task=TASK)
    outcome, found = played.outcome, played.outcome.reproduction
    assert (outcome.kind, outcome.work, outcome.proof) == ("reproduced", None, None)
    assert result_label(outcome) == "reproduced"
    assert b"tests/test_add.py" in found.patch
    assert b"a + b" not in found.patch
    assert set(journal.view.stages) == {"prepare", "plan", "reproduce"}
    text = comment(played, journal)
    assert text.startswith("### 🐞 Reproduced")
    for part in (calc.REPRODUCER, "AssertionError", "> It subtracted.", "calc.add(1, 2) == 3"):
        assert part in text
    assert "First bad commit" not in text

    assert patch_of(journal.events, outcome, None, Redactor()).data == found.patch

    earlier = EarlierTest(reproduction=found, cause=outcome.summary, is_from_stranger=True)
    task = calc.TASK.model_copy(update={"earlier_test": earlier})
    script = [calc.PLAN, calc.FIX + calc.submit()]
    fixed = await play(script, task=task, log=Journal(database, "second"))
    assert fixed.outcome.kind == "proved"
    assert (await fixed.changes()).keys() == {"calc.py", "tests/test_add.py"}
    assert "It subtracted." in fixed.opening


async def test_a_test_that_passes_or_holds_a_secret_is_never_a_reproduction(play, journal):
    token = "ghp_" + "Zx81KqLm2Vb7Nc4Rt9Yw3Hs6Df0Gj5Pa1Ue8"
    passing = calc.module_with("test_add", "assert calc.add(1, 0) == 1")
    leaking = calc.module_with("test_add", f"assert calc.add(1, 2) == 3, '{token}'")
    submit = calc.submit(new_files=["tests/test_add.py"])
    script = [
        call("write", path="tests/test_add.py", content=content) + submit
        for content in (passing, leaking)
    ]
    played = await play([*script, calc.GIVE_UP], task=TASK)
    said = "\n".join(played.sent_to_model)
    assert "No test fails without the fix" in said
    assert "secrets" in said
    assert (played.outcome.kind, played.outcome.reproduction) == ("not_reproduced", None)
    assert result_label(played.outcome) == "needs-info"
    text = comment(played, journal)
    assert "Nothing more to try." in text
    assert "It would help to add" in text
    assert token not in text


async def test_a_first_bad_commit_is_shown_only_if_the_test_turns_red_there(
    play, journal, tmp_path
):
    repo = Repo(tmp_path / "repo", calc.FILES | WORKING)
    good = repo.commit({"README": "a"})
    bad = repo.commit({"calc.py": calc.SOURCE}, "Tidy add @everyone")
    later = repo.commit({"README": "b"})
    guesses = [calc.submit(first_bad_commit=rev) for rev in ("--all", good, later, bad[:8])]
    played = await play([calc.RED, *guesses], task=TASK)
    unknown, too_early, too_late = played.sent_to_model[-3:]
    assert "--all is not a commit or tag" in unknown
    assert f"should have failed at {good}" in too_early
    assert f"should have passed on its parent {bad[:12]}" in too_late
    assert played.outcome.reproduction.first_bad_commit == bad
    assert f"**First bad commit:** {bad} `Tidy add @everyone`" in comment(played, journal)


async def test_a_bug_is_already_fixed_only_if_the_test_fails_at_the_release(
    play, journal, tmp_path
):
    repo = Repo(tmp_path / "repo", calc.FILES)
    repo.git("tag", "v1")
    repo.commit(WORKING)
    repo.git("tag", "v2")
    tries = [calc.submit(new_files=["tests/test_add.py"], fixed_since=v) for v in ("v2", "v1")]
    played = await play([calc.WRITE_TEST, *tries], task=TASK)
    assert "should have failed at v2" in played.sent_to_model[-1]
    assert played.outcome.kind == "not_reproduced"
    assert result_label(played.outcome) == "already-fixed"
    text = comment(played, journal)
    assert text.startswith("### ☑️ Already fixed\n\nThe harness saw 1 test fail at `v1` and pass")


async def test_a_flaky_test_is_shown_with_its_counts(play, journal, monkeypatch):
    async def count_failures(prover, tree, tests, as_written=False):
        return tuple(Tally(id=test, failed_before=1 + as_written, runs_before=30) for test in tests)

    monkeypatch.setattr(Prover, "count_failures", count_failures)
    flaky = call("reproduce", files=["tests/test_add.py"], tests=[calc.REPRODUCER], flaky=True)
    played = await play([calc.PLAN + calc.WRITE_TEST + flaky, calc.submit()], task=TASK)
    assert played.sent_to_model[-1].endswith("without a fix.\nCall `submit` with the cause.")
    assert played.outcome.kind == "reproduced"
    assert f"`{calc.REPRODUCER}` failed in 2 of 30 runs" in comment(played, journal)


async def test_a_bug_that_still_shows_is_not_already_fixed(play, tmp_path):
    Repo(tmp_path / "repo", calc.FILES).git("tag", "v1")
    submit = calc.submit(new_files=["tests/test_add.py"], fixed_since="v1")
    played = await play([calc.WRITE_TEST + submit, calc.GIVE_UP], task=TASK)
    assert "should have passed on the current code" in played.sent_to_model[-1]
    assert played.outcome.reproduction is None
