import pytest

from standins.claude import call
from tests import calc

pytestmark = pytest.mark.anyio


async def test_a_lost_sandbox_is_rebuilt_with_the_saved_changes(play, tmp_path):
    once = tmp_path / "once"
    die = f"[ -e {once} ] || {{ touch {once}; kill -9 $PPID; }}; cat calc.py"
    played = await play([calc.RED + calc.FIX, call("bash", command=die), calc.submit()])

    assert played.outcome.kind == "proved"
    assert len(played.requests) == 3
    assert "a + b" in played.told[-2]
    assert "Your sandbox was lost" in played.told[-1]
