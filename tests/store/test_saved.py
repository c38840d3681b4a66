"""Tests that this version finishes the runs in saved/. The model is scripted."""

import re
import sqlite3
from contextlib import ExitStack, closing
from pathlib import Path

import pytest

from tests.command import ForkedService
from tests.store.saved import scene
from tests.world import World

SAVED = sorted(Path(scene.__file__).parent.glob("*.sql"))
each_saved = pytest.mark.parametrize("saved", SAVED, ids=lambda path: path.stem)


class Restored(World):
    def __init__(self, stack, folder, saved):
        self._saved = saved
        super().__init__(stack, folder, scene.SETTINGS, ForkedService)

    def start(self):
        self.issue = scene.labelled_issue(self.github)
        self.issue.comment(self.github.bot, self._saved.with_suffix(".comment").read_text())
        self.github.webhooks.wait()
        (locks := self.data / "workers").mkdir(parents=True)
        with closing(sqlite3.connect(self.data / "reprobot.db")) as database:
            database.executescript(self._saved.read_text())
            for (worker,) in database.execute("SELECT id FROM workers"):
                (locks / worker).touch()  # as a kill leaves it, so there is no timeout to wait for
        self.then(scene.LAST_REPLY)
        super().start()


def test_the_first_versions_database_is_kept():
    assert "first" in [path.stem for path in SAVED]


@each_saved
def test_a_run_that_was_killed_continues_to_one_proved_pull_request(saved, tmp_path):
    with ExitStack() as stack:
        world = Restored(stack, tmp_path, saved)
        assert world.finished() == "proved"

    (request,) = world.claude.requests
    replies = [each["content"] for each in request["messages"] if each["role"] == "assistant"]
    assert [blocks[0]["type"] for blocks in replies] == ["thinking"] * len(scene.BEFORE_THE_KILL)
    assert world.claude.refused == []
    (pull,), (comment,) = world.issue.repo.pulls, world.issue.comments
    assert b"sum(numbers)" in pull.repo.read("tally.py", pull.head)
    assert "Proved" in comment.body


@each_saved
def test_it_holds_no_pickle_no_secret_and_nothing_of_the_machine_that_made_it(saved):
    dump = saved.read_text()
    with closing(sqlite3.connect(":memory:")) as database:
        database.executescript(dump)
        formats = database.execute(
            "SELECT serialization FROM workflow_status "
            "UNION SELECT serialization FROM operation_outputs WHERE output IS NOT NULL"
        ).fetchall()

    assert formats == [("portable_json",)]
    assert not re.search(r"pickle|'gA[SW]V|[(,]X'", dump)  # by name, in base64 or as bytes
    assert not re.search(r"PRIVATE KEY|ghs_|sk-ant-|webhook-secret|eyJhbGci", dump)
    assert not re.search(r"127\.0\.0\.1:\d|/tmp/tmp|\.venv|site-packages", dump)
