"""The GitHub state that a saved database refers to, made the same each time.

The saved files rely on all of it.
"""

from datetime import UTC, datetime

from standins.claude import call
from standins.github.state.git import Identity
from tests import tally

SETTINGS = {"REPROBOT_SANDBOX": "local"}  # its paths are the same on every machine
REPOSITORY_ID = 7_000_000_001

NEW_TEST = tally.TEST.format(name="total", numbers=[1, 2], expected=3)
BEFORE_THE_KILL = [
    call("plan", steps=["Reproduce the wrong total", "Count the first number"])
    + call("write", path="test_total.py", content=NEW_TEST)
    + call("reproduce", files=["test_total.py"]),
    call("edit", path="tally.py", old="numbers[1:]", new="numbers"),
]
LAST_REPLY = call("submit", title="Count the first number", summary="It was sliced off.")


def labelled_issue(github):
    """Create the labelled issue, with ids and a commit that are the same every time."""
    github.number_from(REPOSITORY_ID)
    repo = github.create_repo("acme/tally", {})
    assert repo.id == REPOSITORY_ID
    author = Identity("maintainer", "maintainer@example.invalid", datetime(2026, 1, 1, tzinfo=UTC))
    commit = repo.git.write_commit(repo.git.write_files(None, tally.FILES), [], "Start", author)
    repo.git.set_ref("refs/heads/main", commit)
    repo.notice_pushes("maintainer")
    repo.grant("maintainer", "write")
    issue = repo.open_issue("reporter", tally.TITLE, tally.BODY)
    issue.label("agent", by="maintainer")
    return issue
