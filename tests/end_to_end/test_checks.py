"""Tests that each check catches a planted fault, which a scripted model fixes and proves again."""

import sys
from pathlib import Path

import pytest

from standins.claude import call
from tests import calc
from tests.calc import FIX, RED, submit
from tests.checks.test_secrets import noise
from tests.end_to_end.logs import times_run
from tests.world import git

TOKEN = "sk_live_" + noise(24)
CONFIG = calc.CONFIG.replace("review: false", "protected: [/deploy]").replace(
    "env:", f"env:\n  PATH: {Path(sys.executable).parent}:$PATH"
)
OLD_FAULTS = "\n\ndef legacy(text):\n    import os\n\n    return eval(text)\n"
FILES = calc.FILES | {
    ".github/reprobot.yml": CONFIG,
    "calc.py": calc.SOURCE + OLD_FAULTS,
    "notes.py": "A = ['a']\n",
    "ruff.toml": '[lint]\nselect = ["F"]\n',
    "Makefile": "lint:\n\truff format\n",
    "deploy/site.txt": "one\n",
    "tests/__snapshots__/out.snap": "one\n",
}
FAULTS = """\
import json


def unused(text: str) -> int:
    exec( text )
    return text


"""


def write(path, content):
    return call("write", path=path, content=content)


def source(head="", add="a + b"):
    return write("calc.py", head + FILES["calc.py"].replace("a - b", add))


def objection(message):
    return call("report", findings=[{"path": "calc.py", "line": 3, "message": message}])


def test_every_fault_goes_back_and_what_remains_is_shown_with_a_link(world, tmp_path):
    # One cache for all the trees, or each would check the standard library's stubs again.
    repo = world.repo(FILES | {"mypy.ini": f"[mypy]\nfiles = calc.py\ncache_dir = {tmp_path}\n"})
    special = "3 if (a, b) == (1, 2) else a - b"
    moved = "# The old faults are now a line further down.\n"
    world.label(
        repo,
        [
            RED,
            source(f"KEY = '{TOKEN}'\n")
            + call("bash", command="cat calc.py; echo two > deploy/site.txt")
            + submit(),
            source(FAULTS)
            + write("notes.py", 'A = [\n    "a",\n]\n')
            + call("bash", command="git checkout deploy; echo two > tests/__snapshots__/out.snap")
            + calc.REPRODUCE
            + submit(),
            submit(),
            source(moved, special)
            + call("bash", command="git checkout notes.py tests/__snapshots__")
            + calc.REPRODUCE
            + submit(),
            call("grep", text="def add") + objection("add(2, 2) is still 0."),
            source(moved) + submit(),
            objection("Ask @maintainer about </details> floats."),
            call("submit", title=f"Drop {TOKEN}", summary=f"Without {TOKEN}."),
        ],
        author="maintainer",
    )
    assert world.finished() == "proved"

    blocked, linted, checked, reviewed, _ = [
        block["content"]
        for message in world.claude.requests[-1]["messages"][1:]
        for block in message["content"]
        if block.get("is_error")
    ]
    assert "calc.py:1 (secrets)" in blocked
    assert "deploy/site.txt (protected)" in blocked
    assert TOKEN not in blocked
    assert "The tests have not been run yet" in linted
    for finding in (
        "calc.py:1 (ruff): [F401] `json`",
        "calc.py:5 (ruff format)",
        "calc.py:6 (mypy)",
    ):
        assert finding in linted
        assert finding in checked
    for finding in (
        "calc.py:5 (bandit): B102",
        "calc.py:1 (hunks)",
        "notes.py:1 (scope): Only the formatting",
        "out.snap:1 (scope): Recorded output",
    ):
        assert finding in checked
    assert "`os`" not in checked
    assert "B307" not in checked
    assert "calc.py:3 (review): add(2, 2) is still 0." in reviewed

    review = world.claude.requests[5]
    tools = [tool["name"] for tool in review["tools"]]
    assert tools == ["read", "grep", "search", "symbols", "bash", "counter_example", "report"]
    assert len(review["messages"]) == 1
    assert f"    3 +    return {special}" in review["messages"][0]["content"][0]["text"]

    (pull,) = repo.pulls
    world.settle()
    head = git(repo, "rev-parse", pull.head)
    assert git(repo, "diff", "--name-only", "main", head).split() == [
        "calc.py",
        "tests/test_add.py",
    ]
    place = f"/blob/{head}/calc.py?plain=1#L3)"
    assert f"{place} (second review, an opinion): Ask `@maintainer`" in pull.body
    assert (
        "Found nothing new: secrets, protected paths, ruff format, ruff, mypy, Bandit," in pull.body
    )
    assert "Not run" not in pull.body
    assert times_run(pull.body, "tests with the change") == 3
    history = git(repo, "log", "-p", head)
    comments = [comment.body for issue in repo.issues for comment in issue.comments]
    assert TOKEN not in f"{pull.title} {pull.body} {comments} {world.service.log} {history}"


@pytest.mark.slow
def test_a_secret_in_unfinished_work_blocks_the_push_and_is_not_echoed(world):
    repo = world.repo()
    leak = call("bash", command=f"echo '# {TOKEN}' >> calc.py; cat calc.py")
    issue = world.label(repo, [RED, FIX + leak + calc.GIVE_UP])

    assert world.finished() == "failed"
    said = issue.comments[-1].body
    assert "looks like a secret, so nothing was pushed: calc.py, line 7" in said
    assert "+    return a + b" in said
    assert TOKEN not in said
    assert git(repo, "branch", "--list", "agent/*") == ""
