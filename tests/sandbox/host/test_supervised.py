import pytest

from sandbox import SandboxLost
from sandbox.host.supervised import StartFailed, supervise

pytestmark = pytest.mark.anyio


@pytest.mark.parametrize(
    ("script", "kind", "said"),
    [("kill -9 $$", SandboxLost, "killed"), ("echo no room; exit 1", StartFailed, "no room")],
)
async def test_one_that_is_killed_as_it_starts_is_lost_and_not_broken(tmp_path, script, kind, said):
    with pytest.raises(kind, match=said):
        async with supervise(["/bin/sh", "-c", script], tmp_path, env={}):
            pass
