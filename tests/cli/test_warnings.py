"""Tests of the warnings that commands print about suspicious settings."""

import json

import pytest

from tests import calc
from tests.repos import Repo
from tests.test_private_key import PEM


@pytest.mark.parametrize("command", ["runs --json", "template", "worker"])
def test_a_warning_is_printed_once_on_standard_error(reprobot, tmp_path, command):
    (tmp_path / "data").mkdir()
    (tmp_path / "data/.env").write_text("E2B_APIKEY=hunter2\n")

    _, out, err = reprobot(*command.split())

    assert err.count("Did you mean E2B_API_KEY?") == 1
    assert "hunter2" not in out + err
    assert "Warning" not in out


def test_serve_does_not_print_a_key_that_was_pasted_as_its_path(reprobot):
    needed = {"REPROBOT_APP_ID": "1", "REPROBOT_WEBHOOK_SECRET": "x", "ANTHROPIC_API_KEY": "dummy"}
    needed |= dict.fromkeys(["ANTHROPIC_BASE_URL", "REPROBOT_GITHUB_API_URL"], "http://127.0.0.1:1")

    code, out, err = reprobot("serve", "--port", 0, REPROBOT_PRIVATE_KEY_FILE=PEM, **needed)

    assert code == 2
    assert "reprobot: REPROBOT_PRIVATE_KEY_FILE holds a private key" in err
    assert not any(line in out + err for line in PEM.splitlines()[1:-1])


@pytest.mark.slow
def test_prove_names_a_protected_pattern_that_matches_no_file(reprobot, tmp_path):
    config = f"{calc.CONFIG}\nprotected: migratoins, calc.py\n"
    repo = Repo(tmp_path / "repo", calc.FILES | {".github/reprobot.yml": config})
    repo.commit({"calc.py": calc.SOURCE.replace("* 2", "* 3")})

    change = "--base HEAD~ --head HEAD --sandbox unconfined --json"
    _, out, err = reprobot("prove", "repo", *change.split())

    assert err.count("'migratoins' matches no file") == 1
    proof = json.loads(out)
    assert {"check": "protected", "reason": "no file matches migratoins"} in proof["not_run"]
    assert ("protected", "calc.py") in [(each["check"], each["path"]) for each in proof["findings"]]
