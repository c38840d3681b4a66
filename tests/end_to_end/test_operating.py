"""Tests of several service processes, their crashes, and what an operator can set and see."""

import json
import subprocess
import threading
from contextlib import ExitStack

import httpx
import pytest
from prometheus_client.parser import text_string_to_metric_families

from standins import rig
from standins.claude import call
from tests import calc
from tests.calc import FIX, RED, submit
from tests.command import run_in_fork
from tests.end_to_end.stored_pull import stored_pull
from tests.world import open_world


def reprobot(world, *arguments, **more):
    done = run_in_fork(arguments, rig.environment(world.settings | more), world.data, b"")
    return subprocess.CompletedProcess(arguments, *done)


@pytest.mark.slow
def test_a_run_moves_between_machines_through_a_sigterm_and_a_kill(postgres, tmp_path):
    shared = {
        "REPROBOT_DATABASE_URL": postgres.new_database(),
        "REPROBOT_WORKER_TIMEOUT": "6",
        "REPROBOT_MAX_RUNS": "0",
    }
    with open_world(tmp_path, **shared) as world, ExitStack() as stack:

        def machine(name):
            own = {"REPROBOT_MAX_RUNS": "1", "REPROBOT_DATA_DIR": str(tmp_path / name)}
            return stack.enter_context(rig.run_worker(world.settings | own))

        never, died = threading.Event(), tmp_path / "died"
        stack.callback(never.set)
        # Run twice, the edit would fail, unless the files are first put back as they were.
        hang_once = call("bash", command=f"[ -e {died} ] || {{ touch {died}; sleep 200; }}")
        repo = world.repo()
        issue = world.label(repo, [RED, FIX.after(never), FIX + hang_once, submit()])
        world.until(lambda: issue.comments)
        assert "Queued" in issue.comments[0].body

        first = machine("first")
        world.until(lambda: len(world.claude.requests) == 2)
        first.process.terminate()
        assert first.process.wait(20) == 0

        second = machine("second")
        world.until(died.exists)
        second.process.kill()

        ended = machine("third").wait_for(lambda line: line["event"] == "finished", 120)
        assert ended["outcome"] == "proved"
        assert (len(world.claude.requests), len(repo.pulls), len(issue.comments)) == (4, 1, 1)
        assert "Your sandbox was lost" in world.sent_to_model
        assert "Nothing was changed" not in world.sent_to_model
        assert [line for line in world.service.log if line.get("level") == "error"] == []

        text = httpx.get(f"{world.service.url}/metrics").text
        samples = [s for family in text_string_to_metric_families(text) for s in family.samples]
        values = {(s.name, *s.labels.values()): s.value for s in samples}
        assert values["reprobot_runs_total", "proved"] == 1
        assert values["reprobot_queue_depth", "runs"] == 0
        assert values["reprobot_stage_seconds_sum", "prove"] > 0
        assert values["reprobot_tokens_total", "output"] > 0
        assert httpx.get(f"{world.service.url}/readyz").status_code == 200


def test_an_outsider_who_installs_the_app_spends_nothing(world):
    repo = world.github.create_repo("stranger/project", calc.FILES)
    repo.grant("maintainer", "write")
    issue = world.label(repo, [])

    assert world.nothing_started()
    assert (issue.comments, world.claude.requests) == ([], [])


def test_a_repositorys_day_of_spending_ends_and_the_operator_sees_it(world):
    repo = world.repo()
    issue = world.label(repo, [calc.PLAN.using(output=5_100_000)])  # $51
    assert world.finished() == "stopped"

    other = world.label(repo, [])
    ended = world.logged("finished")
    assert "50.00 for this repository" in other.comments[0].body
    assert len(world.claude.requests) == 1

    listed = json.loads(reprobot(world, "runs", "list", "--repo", repo.full_name, "--json").stdout)
    assert [(r["issue"], r["state"]) for r in listed["runs"]] == [
        (other.number, "stopped"),
        (issue.number, "stopped"),
    ]
    shown = reprobot(world, "runs", "show", ended["run"][:8], PYTHONIOENCODING="ascii")
    assert (shown.returncode, "budget for the day" in shown.stdout) == (0, True)


def test_the_operator_stops_a_run_and_resumes_it(world):
    slow = threading.Event()
    issue = world.label(world.repo(), [calc.PLAN.after(slow), calc.GIVE_UP])
    run = world.logged("admitted")["run"]
    world.until(lambda: world.claude.requests)

    assert reprobot(world, "runs", "stop", run).returncode == 0
    assert world.finished() == "stopped"
    slow.set()
    assert reprobot(world, "runs", "retry", run).returncode == 0
    assert world.finished() == "not_reproduced"
    assert "The operator stopped it." in issue.comments[0].body


def test_the_operator_cannot_retry_a_run_whose_pull_request_is_closed(world):
    _, pull, run = stored_pull(world, "unproved")
    pull.close("maintainer")
    world.settle()

    refused = reprobot(world, "runs", "retry", run)
    assert refused.returncode == 2
    assert "is closed" in refused.stderr


@pytest.mark.parametrize("route", ["healthz", "readyz"])
def test_the_health_routes_answer_head_requests(world, route):
    assert httpx.head(f"{world.service.url}/{route}", trust_env=False).status_code == 200
