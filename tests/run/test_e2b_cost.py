"""A test of how much one run asks of E2B."""

import pytest

import standins.claude
import standins.e2b
from standins import rig
from tests import calc
from tests.repos import Repo
from tests.sandbox.support import needs_bubblewrap


@pytest.mark.slow
@needs_bubblewrap
def test_a_warm_run_starts_eight_sandboxes_and_makes_few_requests(reprobot, tmp_path):
    Repo(tmp_path / "repo", calc.FILES)
    with standins.e2b.serve(tmp_path / "e2b") as cloud:
        for title in (b"Cold", b"Warm"):
            cloud.created.clear()
            cloud.faults.seen.clear()
            with standins.claude.serve(calc.SOLVE) as claude:
                settings = rig.claude_settings(claude) | rig.e2b_settings(cloud)
                arguments = ("fix", "repo", "--issue", "-", "--sandbox", "e2b")
                code, _, errors = reprobot(*arguments, stdin=b"# %s\n\nWrong." % title, **settings)
            assert code == 0, errors

    # The model's, two runs of the new test a side, the probes, the mutants and the stated command.
    assert len(cloud.created) == 8
    assert len(cloud.faults.seen) <= 18 * len(cloud.created) + 10
