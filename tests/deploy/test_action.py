"""The Action and its examples, under actionlint, zizmor and act, with a scripted model."""

import json
import shutil
import subprocess

import pytest
import yaml

from standins import rig
from tests import calc
from tests.job import PERMISSIONS, open_job
from tests.manual import ROOT, fences, table_rows
from tests.repos import Repo

MANUAL = ROOT / "docs" / "action.md"
ACTION = ROOT / "deploy" / "action" / "action.yml"
PROVE, FIX = fences(MANUAL, "yaml")
PINNED = f"OWNER/reprobot@{'0' * 40}"
USES = PINNED.replace("@", "/deploy/action@")
CONFIG = ".github/reprobot.yml"
CANARY = "canary-of-a-persisted-credential"


def program(name):
    if not (path := shutil.which(name)):
        pytest.fail(f"{name} is not on PATH. See CONTRIBUTING.md.")
    return path


def run(*command, cwd, **settings):
    env = rig.environment(settings)
    done = subprocess.run(
        command, cwd=cwd, env=env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    )
    return done.returncode, done.stdout


def test_no_script_has_an_expression_and_the_manual_lists_every_input_and_output():
    action = yaml.safe_load(ACTION.read_text())

    assert [step["run"] for step in action["runs"]["steps"] if "${{" in step["run"]] == []
    listed = [row[0].strip("`") for row in table_rows(MANUAL) if row[0].startswith("`")]
    assert listed == [*action["inputs"], *action["outputs"]]


def test_the_stand_in_grants_a_job_only_what_the_example_asks_for():
    asked = yaml.safe_load(FIX)["jobs"]["fix"]["permissions"]

    assert {name.replace("-", "_"): level for name, level in asked.items()} == PERMISSIONS


@pytest.mark.runners
def test_the_action_and_the_examples_pass_actionlint_and_zizmor(tmp_path):
    files = {"deploy/action/action.yml": ACTION.read_text()}
    for name, text in {"prove": PROVE, "fix": FIX}.items():
        files[f".github/workflows/{name}.yml"] = text
    repo = Repo(tmp_path, files)

    code, out = run(
        program("zizmor"),
        "--offline",
        "--persona=pedantic",
        "--strict-collection",
        ".",
        cwd=tmp_path,
    )
    assert code == 0, out
    assert out.count("completed") == len(files)

    # actionlint reads an action only if it is local.
    repo.commit({n: t.replace(USES, "./deploy/action") for n, t in files.items()})
    assert run(program("actionlint"), cwd=tmp_path) == (0, "")


@pytest.fixture
def job(tmp_path):
    with open_job(tmp_path) as job:
        yield job


@pytest.fixture
def act(job, tmp_path):
    """Return a function that runs a workflow on this machine, then prints the Action's outputs."""
    source = tmp_path / "reprobot"
    _, listed = run("git", "ls-files", "--cached", "--others", "--exclude-standard", cwd=ROOT)
    for name in filter(lambda name: (ROOT / name).is_file(), listed.splitlines()):
        (source / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, source / name)

    def start(workflow, kind, clone, inputs=None):
        parsed = yaml.safe_load(workflow.replace("\non:", '\n"on":'))
        [steps] = (each["steps"] for each in parsed["jobs"].values())
        steps[-1] |= {"id": "reprobot", "with": steps[-1].get("with", {}) | (inputs or {})}
        outputs = {"OUTPUTS": "${{ toJSON(steps.reprobot.outputs) }}"}
        saved = tmp_path / "outputs.json"
        steps.append({"if": "always()", "env": outputs, "run": f'echo "$OUTPUTS" > {saved}'})
        (tmp_path / "workflow.yml").write_text(yaml.safe_dump(parsed))
        variables = {
            "GITHUB_API_URL": job.github.url,
            "GITHUB_GRAPHQL_URL": f"{job.github.url}/graphql",
            "GITHUB_SERVER_URL": job.github.url,
            "ANTHROPIC_BASE_URL": job.claude.url,
            "REPROBOT_WRITE_INTERVAL": "0",
        }
        code, log = run(
            *(program("act"), kind.partition(".")[0], "--eventpath", job.event_file(kind)),
            *("--workflows", tmp_path / "workflow.yml", "--platform", "ubuntu-24.04=-self-hosted"),
            *("--local-repository", f"{PINNED}={source}", "--action-offline-mode"),
            *("--no-cache-server", "--container-daemon-socket", "-"),
            *("--secret", f"GITHUB_TOKEN={job.token}"),
            *("--secret", f"ANTHROPIC_API_KEY={job.claude.api_key}"),
            *(f"--env={name}={value}" for name, value in variables.items()),
            cwd=clone,
            ACT_DISABLE_VERSION_CHECK="1",
            XDG_CACHE_HOME=str(tmp_path / "cache"),
            XDG_CONFIG_HOME=str(tmp_path / "config"),
        )
        assert saved.exists(), log
        return code, log, json.loads(saved.read_text())

    return start


def check_out_pull(job, files, *options):
    """Open a fork's pull request, and clone it as actions/checkout does.

    The config of its head and its merge base runs no test. Only the base branch has a good one.
    """
    job.repo.commit("main", {CONFIG: "setup: []\ntest: {command: 'false'}\n"}, "maintainer")
    fork = job.repo.fork("stranger")
    head = fork.commit("fix", files, "stranger")
    job.repo.commit("main", {CONFIG: calc.CONFIG}, "maintainer")
    job.repo.open_pull("stranger", "fix", "$(false) `false`", fork=fork)
    clone = Repo(job.folder / "clone")
    clone.git("remote", "add", "origin", f"{job.github.url}/acme/sums")
    clone.git("config", "http.extraheader", f"AUTHORIZATION: basic {CANARY}")
    clone.git("pull", "--quiet", *options, f"file://{job.repo.git_dir}", "main")
    if not options:
        clone.git("pull", "--quiet", "--no-rebase", "--no-edit", f"file://{fork.git_dir}", "fix")
    return clone.path, head


@pytest.mark.runners
@pytest.mark.timeout(600)
def test_a_forks_pull_request_is_proved_with_the_bases_config_and_no_credential(job, act):
    sees_no_credential = calc.method(
        "test_no_credential",
        "seen = __import__('subprocess').getoutput('env; cat .git/config')",
        "assert 'PATH=' in seen",
        f"assert {CANARY!r} not in seen and 'ghs_' not in seen",
        "assert calc.add(2, 2) == 4",
    )
    files = {
        "calc.py": calc.SOURCE.replace("a - b", "a + b"),
        "tests/test_add.py": calc.NEW_TEST + sees_no_credential,
    }
    clone, head = check_out_pull(job, files)

    code, log, outputs = act(PROVE, "pull_request.opened", clone)

    assert (code, outputs["outcome"]) == (0, "proved"), log
    assert "test_no_credential" in log
    assert f"Compared `{head[:7]}` with its merge base" in log  # act prints the summary
    assert "could have forged" in log
    assert (job.github.requests, job.claude.requests) == ([], [])


@pytest.mark.runners
@pytest.mark.timeout(600)
@pytest.mark.parametrize(("inputs", "fails"), [({}, True), ({"fail-if-unproved": "false"}, False)])
def test_an_unproved_change_fails_the_job_unless_it_is_told_not_to(job, act, inputs, fails):
    clone, _ = check_out_pull(job, {"calc.py": calc.SOURCE.replace("a * 2", "a * 3")})

    code, log, outputs = act(PROVE, "pull_request.opened", clone, inputs)

    assert (bool(code), outputs["outcome"]) == (fails, "unproved"), log


@pytest.mark.runners
@pytest.mark.timeout(600)
def test_a_shallow_clone_is_named(job, act):
    clone, _ = check_out_pull(job, {"calc.py": ""}, "--depth=1")

    code, log, _ = act(PROVE, "pull_request.opened", clone, {"fail-if-unproved": "false"})

    assert (code, "with fetch-depth: 0" in log) == (1, True), log


@pytest.mark.runners
@pytest.mark.timeout(600)
def test_a_labelled_issue_becomes_one_pull_request_though_the_job_runs_twice(job, act):
    issue = job.label(calc.SOLVE)
    empty = Repo(job.folder / "empty", {"README.md": ""}).path

    for outcome in ("proved", "skipped"):
        code, log, outputs = act(FIX, "issues.labeled", empty)

        assert (code, outputs["outcome"]) == (0, outcome), log
        [pull], [comment] = job.repo.pulls, issue.comments
        assert outputs["pull-request"].endswith(f"/pull/{pull.number}")
        assert outputs["pull-request"] in comment.body
