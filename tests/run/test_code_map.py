"""Tests of the code map within a run."""

import pytest

from standins.claude import call
from tests.calc import GIVE_UP

pytestmark = pytest.mark.anyio


async def test_look_ups_see_the_models_own_work_and_a_broken_edit_is_pointed_out(play):
    work = (
        call("edit", path="calc.py", old="def double(a):", new="def twice(a)")
        + call("edit", path="calc.py", old="def twice(a)", new="def twice(a):")
        + call("write", path="more.py", content="from calc import twice\nFOUR = twice(2\n")
        + call("bash", command="echo 'import calc  # walrus' > made.py")
        + call("symbols", name="twice")
        + call("symbols", path="calc.py")
        + call("search", query="walrus")
    )
    played = await play([work, GIVE_UP])

    assert "calc.py (6 lines)\n  1-2 def add(a, b)\n" in played.opening
    broke, fixed, wrote, _, name, outline, found = played.sent_to_model
    assert "syntax error at or near line 5: expected ':'.\n5\tdef twice(a)\n" in broke
    assert "syntax" not in fixed
    assert "syntax error at or near line 2" in wrote
    assert "calc.py:5-6 def twice(a)" in name
    assert "Imported by: made.py, more.py" in outline
    assert found.startswith("made.py\n1\timport calc  # walrus")
    assert "made.py" not in await played.changes()


async def test_a_run_continues_without_a_map_that_fails(play, monkeypatch):
    async def fail(*_):
        raise RuntimeError("the index is damaged")

    monkeypatch.setattr("bot.codemap.Index.of", fail)
    played = await play([call("search", query="add"), GIVE_UP])

    assert "code-map" not in played.opening
    assert played.sent_to_model[0].startswith("The look-up failed: the index is damaged")
    assert played.outcome.reason.code == "gave_up"
