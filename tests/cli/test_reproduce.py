"""The `reproduce` command, with a scripted model."""

import json
from pathlib import Path

import pytest

import standins.claude
from standins import rig
from tests import calc
from tests.repos import Repo


@pytest.fixture
def repo(tmp_path):
    return Repo(tmp_path / "repo", calc.FILES)


def reproduce(reprobot, repo, script):
    with standins.claude.serve(script) as claude:
        code, out, _ = reprobot(
            *("reproduce", repo.path, "--issue", "-", "--sandbox", "unconfined", "--json"),
            stdin=f"# {calc.TITLE}\n\n{calc.BODY}\n".encode(),
            **rig.claude_settings(claude),
        )
    return code, json.loads(out)


def test_it_gives_the_test_as_a_patch_and_makes_no_branch(reprobot, repo, tmp_path):
    code, result = reproduce(reprobot, repo, calc.SOLVE)

    assert set(result) == {
        "outcome",
        "patch",
        "description",
        "first_bad_commit",
        "cost_usd",
        "page",
    }
    assert (code, result["outcome"], result["first_bad_commit"]) == (0, "reproduced", None)
    assert calc.REPRODUCER in Path(result["page"]).read_text()
    assert repo.git("branch") == "* main"
    (tmp_path / "test.patch").write_text(result["patch"])
    repo.git("apply", tmp_path / "test.patch")
    assert repo.git("status", "--short") == "?? tests/test_add.py"


def test_it_exits_with_1_if_nothing_was_reproduced(reprobot, repo):
    code, result = reproduce(reprobot, repo, [calc.GIVE_UP])

    assert (code, result["outcome"], result["patch"]) == (1, "not_reproduced", "")
    assert "run `reprobot reproduce` again" in result["description"]
