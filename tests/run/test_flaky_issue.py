import pytest

from bot import report
from bot.redaction import Redactor
from standins.claude import call
from tests import calc

pytestmark = pytest.mark.anyio

TEST = "tests/test_calc.py::Test::test_double"


@pytest.mark.slow
async def test_a_flaky_test_is_counted_on_each_side_and_ends_as_a_draft(
    play, journal, tmp_path, monkeypatch
):
    monkeypatch.setattr("bot.proof.running.flaky.RUNS", 3)
    # Right on two calls in three, counted outside the sandbox.
    unlucky = f"open({str(tmp_path / 'calls')!r}, 'ab')"
    source = (
        "def double(a):\n"
        f"    with {unlucky} as calls:\n"
        "        return a * 2 + (calls.write(b'.') and calls.tell() % 3 == 0)\n"
    )
    played = await play(
        [
            calc.PLAN + call("reproduce", files=[], tests=[TEST], flaky=True),
            call("write", path="calc.py", content=calc.SOURCE) + calc.submit(),
        ],
        files={"calc.py": source},
    )

    assert f"{TEST} failed 1 times in 3" in played.sent_to_model[-1]
    assert played.outcome.kind == "unproved"
    text = report.description(
        calc.TASK, played.outcome, [report.Round(journal.events)], redact=Redactor()
    )
    assert f"| `{TEST}` | 1 of 3 | 0 of 3 |" in text.body
