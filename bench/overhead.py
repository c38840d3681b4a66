"""What the harness adds to a run: from label to pull request, against its test commands run bare.

    python bench/overhead.py [--suite SECONDS]

The real service, with the local sandbox and write pacing off, takes an issue on a pytest suite of
10 s. The model is scripted and instant, and a first run has warmed the snapshot. Each run of a
tree's tests in the journal is then repeated in a plain folder, on the same files and tests. All
else counts against the harness: its scans, probes, mutants and review, and confirming "Check it
yourself". Exits 1 if the target is missed.
"""

import argparse
import asyncio
import subprocess
import sys
import time
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import project

import standins.claude
from bot.domain.events import CommandRan
from bot.github.setup import read_manifest
from bot.store import Database, Journal
from standins import rig
from standins.claude import call

TARGET = 1.3
TIMEOUT_SECONDS = 600
CONFIG = """\
setup:
  - python3 -m venv ~/venv && ~/venv/bin/pip install pytest
test:
  runner: pytest
  command: ~/venv/bin/python -m pytest
"""
REPRODUCER = "tests/test_add.py"
SCRIPT = (
    call("plan", steps=["Reproduce the wrong sum", "Add instead of subtracting"]),
    call("write", path=REPRODUCER, content=project.NEW_TEST),
    call("reproduce", files=[REPRODUCER]),
    call("edit", path="calc.py", old="a - b", new="a + b"),
    call("submit", title="Make add add", summary="It subtracted."),
    call("report", findings=[]),
)
CHANGES = {
    "on base": {},
    "without the fix": {REPRODUCER: project.NEW_TEST},
    "with the change": {
        REPRODUCER: project.NEW_TEST,
        "calc.py": project.SOURCE.replace("a - b", "a + b"),
    },
}


def solve(
    repo: Any, claude: standins.claude.StandIn, service: rig.ServiceProcess
) -> tuple[float, str]:
    """Label a new issue, and return the seconds until its pull request, and the run's id."""
    claude.script = SCRIPT
    issue = repo.open_issue("maintainer", project.TITLE, project.ISSUE)
    pulls, since, start = len(repo.pulls), len(service.log), time.monotonic()

    def is_last(line: rig.Line) -> bool:
        return bool(line["event"] == "finished")

    issue.label("agent", by="maintainer")
    while len(repo.pulls) == pulls and time.monotonic() < start + TIMEOUT_SECONDS:
        if any(map(is_last, service.log[since:])):
            break
        time.sleep(0.02)
    seconds = time.monotonic() - start
    ended = service.wait_for(is_last, 60, since=since)
    if ended["outcome"] != "proved" or claude.refused:
        sys.exit(f"The run ended {ended['outcome']}. {claude.refused}\n{issue.comments[-1].body}")
    return seconds, ended["run"]


def served(folder: Path, files: dict[str, str]) -> tuple[float, list[CommandRan]]:
    with (
        standins.claude.serve() as claude,
        rig.serve_github(folder, read_manifest()) as github,
    ):
        settings = {
            "REPROBOT_DATA_DIR": str(folder / "data"),
            "REPROBOT_SANDBOX": "local",
            **rig.claude_settings(claude),
            **rig.github_settings(github, folder),
        }
        with rig.run_service(github, settings) as service:
            repo = github.create_repo("acme/calc", files)
            repo.grant("maintainer", "write")
            solve(repo, claude, service)
            seconds, run = solve(repo, claude, service)
    with closing(Database(f"sqlite:///{folder}/data/reprobot.db")) as database:
        commands = asyncio.run(Journal.open(database, run)).view.all(CommandRan)
    if any(command.purpose == "set-up" for command in commands):
        sys.exit("The second run did not use the snapshot of the first.")
    tests = (each for each in commands if each.purpose.startswith(("tests ", "chosen tests ")))
    return seconds, [each for each in tests if any(tree in each.purpose for tree in CHANGES)]


def bare(folder: Path, files: dict[str, str], commands: Sequence[CommandRan]) -> float:
    env = rig.environment({"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"})  # the sandbox has no plugins
    seconds = 0.0
    for number, command in enumerate(commands):
        (tree,) = (name for name in CHANGES if name in command.purpose)
        chosen = [REPRODUCER] if command.purpose.startswith("chosen") else []
        cwd = project.write(folder / f"bare-{number}", files | CHANGES[tree])
        start = time.monotonic()
        done = subprocess.run(
            [sys.executable, "-m", "pytest", *chosen], cwd=cwd, env=env, capture_output=True
        )
        seconds += time.monotonic() - start
        if done.returncode != command.exit_code:
            sys.exit(f"Run bare, the {command.purpose} ended otherwise:\n{done.stdout.decode()}")
    return seconds


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--suite", type=float, default=10, metavar="SECONDS")
    suite = parser.parse_args().suite
    files = project.files(CONFIG, suite)
    with TemporaryDirectory() as name:
        ours, commands = served(Path(name), files)
        theirs = bare(Path(name), files, commands)
    print(
        f"| Label to pull request, on a suite of {suite:g} s | at most {TARGET} x the bare commands"
        f" | {ours / theirs:.2f} x ({ours:.1f} s against {theirs:.1f} s for {len(commands)}) |"
    )
    return 0 if ours / theirs <= TARGET else 1


if __name__ == "__main__":
    sys.exit(main())
