import gc
import json

import pytest
from typer.testing import CliRunner

from bot.cli.main import app
from bot.errors import UsageError


@pytest.fixture
def locate(repo, tmp_path):
    repo.commit({"cart.py": "def total(): ...\n", "tax.py": "total\n", "test_cart.py": "total\n"})

    def run(*args, issue="The total is wrong", path=repo.path):
        env = {"REPROBOT_DATA_DIR": str(tmp_path / "data")}
        command = ["locate", str(path), "--issue", "-", *args]
        return CliRunner().invoke(app, command, issue, env, catch_exceptions=False).stdout

    threshold = gc.get_threshold()
    yield run
    gc.set_threshold(*threshold)


def test_json_lists_the_best_files_of_a_revision(repo, locate):
    first = repo.git("rev-parse", "HEAD")
    repo.commit({"cart.py": None})
    answer = json.loads(locate("--json", "--top", "1", "--rev", "HEAD~"))
    assert answer["commit"] == first
    assert [row["path"] for row in answer["files"] + answer["tests"]] == ["cart.py", "test_cart.py"]
    assert answer["files"][0]["score"] > 0


def test_a_person_gets_outlines_or_is_told_that_nothing_matches(locate):
    assert "def total()" in locate()
    assert locate(issue="Zebras") == "No file has anything in common with this issue.\n"


def test_a_wrong_repository_or_revision_is_named(locate, tmp_path):
    with pytest.raises(UsageError, match="Unknown revision `nope`"):
        locate("--rev", "nope")
    with pytest.raises(UsageError, match="absent is not a git repository"):
        locate(path=tmp_path / "absent")
