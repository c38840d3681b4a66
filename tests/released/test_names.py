"""Tests that released public and stored names remain. Add to released.json; never remove."""

import json
import re
import sqlite3
from contextlib import closing
from pathlib import Path

import httpx
import pytest

import standins.claude
from bench.fault_run import project
from bot.service.stored_runs import run_id
from standins import rig
from standins.claude import call
from tests.released import names
from tests.repos import Repo
from tests.world import open_world

REVIEWED = project.FILES | {
    ".github/reprobot.yml": project.FILES[".github/reprobot.yml"].replace("review: false\n", "")
}
SOLVE = [project.step(0, 0), project.step(0, 1), call("report", findings=[])]
UNCONFINED = ("--sandbox", "unconfined", "--json")


@pytest.mark.parametrize(
    ("section", "now"),
    [
        ("stored", lambda: names.fields(names.STORED)),
        ("typed", lambda: names.fields(names.TYPED)),
        ("settings", names.settings),
        ("commands", names.commands),
    ],
)
def test_no_name_is_lost(section, now):
    assert names.missing(section, now()) == {}


def test_a_new_field_has_a_default_so_that_old_data_opens():
    before = names.released("required")
    now = names.fields(names.STORED | names.TYPED, only_required=True)
    assert {where: now[where] - old for where, old in before.items() if now[where] - old} == {}


def test_reason_codes_markers_and_keys_are_spelt_as_they_were():
    spelt = json.loads(Path(__file__).with_name("released.json").read_text())["strings"]
    assert {each for kind in spelt.values() for each in kind} - names.strings() == set()


@pytest.mark.slow
def test_the_commands_keep_their_exit_codes_json_keys_and_tools(reprobot, tmp_path):
    assert names.missing("output", run_commands(reprobot, tmp_path)) == {}


@pytest.mark.slow
def test_the_service_keeps_its_workflows_markers_routes_and_json(reprobot, tmp_path):
    assert names.missing("service", run_service(reprobot, tmp_path)) == {}


def run_commands(reprobot, folder):
    repo, found = Repo(folder / "sums", REVIEWED), {}
    (folder / "issue.md").write_text(f"{project.title(0)}\n\n{project.BODY}\n")

    def run(name, *arguments, **settings):
        code, out, _ = reprobot(*arguments, **settings)
        found.update(names.keys(name, json.loads(out or "{}")))
        found[name].add(f"exit={code}")

    with standins.claude.serve(SOLVE) as claude:
        run("fix", "fix", "sums", "--issue", "issue.md", *UNCONFINED, **rig.claude_settings(claude))
    for about, request in (("tool", claude.requests[0]), ("reviewer's tool", claude.requests[-1])):
        found |= {
            f"{about} {t['name']}": set(t["input_schema"]["properties"]) for t in request["tools"]
        }
    run("locate", "locate", "sums", "--issue", "issue.md", "--json")
    run("doctor", "doctor", "--repo", "sums", *UNCONFINED)
    repo.commit({"sum.sh": "echo 7\n"})
    run("prove", "prove", "sums", "--base", "HEAD~", "--head", "HEAD", *UNCONFINED)
    run("bad usage", "prove", "sums", "--base", "absent", "--head", "HEAD", *UNCONFINED)
    return found


def run_service(reprobot, folder):
    with open_world(folder, REPROBOT_OPERATOR_TOKEN="a-token-for-this-test") as world:
        _, pull = world.open_pull(world.repo(REVIEWED), SOLVE)
        listed = json.loads(reprobot("runs", "list", "--json")[1])
        run = listed["runs"][0]["id"]
        found = names.keys("runs list", listed)
        found |= names.keys("runs show", json.loads(reprobot("runs", "show", run, "--json")[1]))
        with closing(sqlite3.connect(world.data / "reprobot.db")) as database:
            ((key,),) = database.execute("SELECT document ->> 'key' FROM runs")
            world.until(lambda: len(database.execute(STEPS).fetchall()) >= 6)
            for workflow, queue, version, place, step in database.execute(STEPS):
                parts = {f"queue={queue}", f"version={version}", f"step{place}={step}"}
                found.setdefault(f"workflow {workflow}", set()).update(parts)
            ids = [
                each for (each,) in database.execute("SELECT workflow_uuid FROM workflow_status")
            ]
        with httpx.Client(base_url=world.service.url, trust_env=False) as web:
            found["routes"] = {
                f"{route}={web.get(route.replace('ID/KEY', f'{run}/{key}')).status_code}"
                for route in ROUTES
            } | {f"/webhook={web.post('/webhook').status_code}"}
            found["metrics"] = set(re.findall(r"# TYPE (\w+)", web.get("/metrics").text))
        said = pull.body + pull.repo.issues[0].comments[0].body
    markers = re.findall(r"<!-- (reprobot:.*?) -->", said.replace(run, "RUN"))
    found["markers"] = {each.replace(" ", "_") for each in markers}
    found["workflow ids"] = {each.replace(run, "RUN") for each in ids if each.count(run) == 1}
    found["run ids"] = {run_id(1, "label-2")}
    return found


STEPS = (
    "SELECT DISTINCT name, queue_name, application_version, function_id, function_name "
    "FROM workflow_status JOIN operation_outputs USING (workflow_uuid)"
)
ROUTES = (
    *("/healthz", "/readyz", "/metrics", "/runs/"),
    *("/runs/ID/KEY", "/runs/ID/KEY.json", "/runs/ID/KEY.patch"),
)
