"""Tests of where `reprobot fix` leaves its branch. The model is scripted."""

import json

import standins.claude
from standins import rig
from tests import calc
from tests.repos import Repo

FILES = calc.FILES | {".github/reprobot.yml": calc.CONFIG + "branch_prefix: bots/\n"}


def fix(reprobot, repo, script):
    with standins.claude.serve(script) as claude:
        options = ("--issue", "-", "--sandbox", "unconfined", "--json")
        issue = f"# {calc.TITLE}\n\n{calc.BODY}\n".encode()
        return reprobot("fix", repo.path, *options, stdin=issue, **rig.claude_settings(claude))


def test_the_branch_has_the_configured_prefix(reprobot, tmp_path):
    repo = Repo(tmp_path / "repo", FILES)
    repo.git("branch", "agent")
    code, out, _ = fix(reprobot, repo, calc.SOLVE)
    assert (code, json.loads(out)["branch"]) == (0, "bots/add-subtracts")


def test_a_branch_in_the_prefixs_way_is_found_before_the_model_is_asked(reprobot, tmp_path):
    repo = Repo(tmp_path / "repo", FILES)
    repo.git("branch", "bots")
    code, _, errors = fix(reprobot, repo, [])
    assert code == 2
    assert "beside one named bots" in errors
