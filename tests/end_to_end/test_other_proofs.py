"""Proving a fork's pull request, through the webhook. No model is involved."""

import pytest

from tests import calc
from tests.command import ForkedService
from tests.world import open_world

pytestmark = pytest.mark.slow


def test_a_forks_pull_request_gets_a_check_for_each_commit_and_one_comment(tmp_path):
    settings = {"REPROBOT_SANDBOX": "local", "REPROBOT_UNASKED_RUNS": "true"}
    with open_world(tmp_path, ForkedService, **settings) as world:
        repo = world.configured("prove_pulls: true\n")
        fork = repo.fork("contributor")
        fixed = calc.SOURCE.replace("a - b", "a + b")
        untested = fork.commit("fix", {"calc.py": fixed}, by="contributor")
        pull = repo.open_pull("contributor", "fix", "Make add add", "It subtracted.", fork=fork)

        assert world.finished() == "unproved"
        (comment,) = pull.comments
        assert f"commit `{untested[:7]}`" in comment.body
        assert "`/agent test`" in comment.body

        repo.commit("main", {".github/reprobot.yml": calc.CONFIG}, by="maintainer")
        tested = fork.commit("fix", {"tests/test_add.py": calc.NEW_TEST}, by="contributor")
        pull.comment("maintainer", "/agent prove")
        assert world.finished() == "proved"

        assert [each for each in pull.comments if each.author == world.github.bot] == [comment]
        assert f"commit `{tested[:7]}`" in comment.body
        assert "test_add" in comment.body
        assert f"`git fetch origin pull/{pull.number}/head`" in comment.body
        assert "`/agent test`" not in comment.body
        checks = repo.checks.runs
        assert [(c.sha, c.conclusion) for c in checks] == [
            (untested, "neutral"),
            (tested, "success"),
        ]
        assert all("forged" in text for text in (comment.body, checks[1].output["summary"]))
        assert (pull.body, pull.head_sha, list(repo.branches)) == (
            "It subtracted.",
            tested,
            ["main"],
        )
        assert world.claude.requests == []
