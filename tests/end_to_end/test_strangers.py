"""What a fork's code can find and install, through the webhook. No model is involved."""

import json
import re
import sqlite3
from contextlib import closing

import pytest

from tests import calc
from tests.command import ForkedService
from tests.sandbox.support import needs_bubblewrap
from tests.world import open_world

pytestmark = [pytest.mark.slow, needs_bubblewrap]

FIX = {"calc.py": calc.SOURCE.replace("a - b", "a + b"), "tests/test_add.py": calc.NEW_TEST}
SETUP_SECRET = "canary-of-set-up"
DECOY = "a-decoy-that-is-no-secret"
# Like a private package, what set-up makes of its secret passes the search for leaks.
CONFIG = calc.CONFIG.replace("setup: []", """setup: ['echo "$INDEX" | tr a-z A-Z >~/package']""")
SEARCH = """
import glob, json, os

def contents(paths):
    for path in filter(os.path.isfile, paths):
        try:
            with open(path, "rb") as file:
                yield file.read()
        except OSError:
            pass

folders = [os.environ["HOME"], "/tmp", {folder!r}]
places = dict(
    environment=os.environb.values(),
    files=contents(f"{{at}}/{{n}}" for top in folders for at, _, ns in os.walk(top) for n in ns),
    processes=contents(glob.glob("/proc/*/environ") + glob.glob("/proc/*/cmdline")),
)
found = {{
    f"{{name}} in {{place}}"
    for place, texts in places.items()
    for text in texts
    for name, wanted in {wanted!r}.items()
    if bytes.fromhex(wanted) in text
}}
os.write(2, f"FOUND {{json.dumps(sorted(found))}}\\n".encode())
"""
"""Code that names the canaries that it finds. It prints no value, which would be masked."""


def found_by_last_run(world, database):
    """Return what the searches of the run that has just finished found. At least one has run."""
    ended = world.logged("finished")
    assert ended["outcome"] == "proved"
    with closing(sqlite3.connect(database)) as db:
        rows = db.execute("SELECT event FROM journal WHERE run_id = ?", [ended["run"]]).fetchall()
    output = "\n".join(json.loads(event).get("output", "") for (event,) in rows)
    reports = re.findall(r"FOUND (\[.*\])", output)
    assert reports
    return {each for report in reports for each in json.loads(report)}


def test_a_forks_code_finds_no_canary_even_after_a_writers_run_had_secrets(tmp_path):
    database = tmp_path / "data" / "canary.db"
    database.parent.mkdir()
    secrets = {"acme/project1": {"secrets": {"INDEX": SETUP_SECRET}}}
    (database.parent / "repositories.yml").write_text(json.dumps(secrets))
    keys = ("OPENAI_API_KEY", "AWS_SECRET_ACCESS_KEY", "E2B_API_KEY", "REPROBOT_OPERATOR_TOKEN")
    canaries = {name: f"canary-of-{name.lower()}" for name in keys}
    canaries["REPROBOT_DATABASE_URL"] = f"sqlite:///{database}"
    with open_world(tmp_path, REPROBOT_SANDBOX="local", **canaries) as world:
        canaries |= {
            "ANTHROPIC_API_KEY": world.claude.api_key,
            "the App's key": world.github.private_key.splitlines()[5],
            "an installation token": "ghs_",
            "the webhook secret": world.github.webhook_secret,
            "the set-up secret": SETUP_SECRET,
            "the private package": SETUP_SECRET.upper(),
            "the decoy": DECOY,
        }
        wanted = {name: value.encode().hex() for name, value in canaries.items()}
        search = SEARCH.format(folder=str(tmp_path), wanted=wanted)
        change = FIX | {"tests/test_add.py": calc.NEW_TEST + search}
        repo = world.repo(
            calc.FILES | {".github/reprobot.yml": CONFIG.replace("env:", f"env:\n  DECOY: {DECOY}")}
        )
        # The decoy shows that each place is searched, and the writer's run that a leak is found.
        decoys = {f"the decoy in {place}" for place in ("environment", "files", "processes")}

        repo.commit("fix", change, by="maintainer")
        repo.open_pull("maintainer", "fix", "Add").comment("maintainer", "/agent prove")
        assert found_by_last_run(world, database) == {*decoys, "the private package in files"}

        fork = repo.fork("contributor")
        fork.commit("theirs", change, by="contributor")
        pull = repo.open_pull("contributor", "theirs", "Add", fork=fork)
        pull.comment("maintainer", "/agent prove")
        assert found_by_last_run(world, database) == decoys


def test_a_forks_dependencies_wait_for_an_approval_of_each_commit(tmp_path):
    with open_world(tmp_path, ForkedService, REPROBOT_SANDBOX="local") as world:
        config = calc.CONFIG.replace("setup: []", "setup: [cp requirements.txt ~/installed]")
        repo = world.repo(calc.FILES | {".github/reprobot.yml": config, "requirements.txt": "a\n"})
        fork = repo.fork("contributor")
        needs_b = "assert 'b' in open(calc.os.path.expanduser('~/installed')).read()"
        change = {
            "requirements.txt": "a\nb\n",
            "calc.py": f"import os\n\n{FIX['calc.py']}",
            "tests/test_add.py": calc.module_with(
                "test_add", needs_b, "assert calc.add(1, 2) == 3"
            ),
        }
        head = fork.commit("fix", change, by="contributor")
        pull = repo.open_pull("contributor", "fix", "Add", fork=fork)

        pull.comment("maintainer", "/agent prove")
        assert world.finished() == "waiting"
        assert all(part in pull.comments[-1].body for part in (head, "+b", "/agent approve"))
        pull.comment("contributor", "/agent approve")
        world.settle()
        assert not any(line["event"] == "command ran" for line in world.service.log)

        pull.comment("maintainer", "/agent approve")
        assert world.finished() == "proved"

        fork.commit("fix", {"requirements.txt": "a\nb\nc\n"}, by="contributor")
        pull.comment("maintainer", "/agent prove")
        assert world.finished() == "waiting"
