"""Tests of a whole evaluation. The model is scripted, so they measure no solve rate."""

import json
import subprocess
from dataclasses import replace

import pytest

import standins.claude
from bot.cli.commands.evaluate import EvalOptions, evaluate
from bot.domain import Work
from bot.errors import UsageError
from bot.evaluation.grading import Grader
from bot.evaluation.sample import as_text
from bot.evaluation.tasks import read_tasks
from bot.git import Mirror, Remote
from bot.run import Source
from sandbox.unconfined import UnconfinedProvider
from standins import rig
from standins.claude import call, error
from tests import calc
from tests.released import names
from tests.repos import Repo

pytestmark = pytest.mark.anyio

# In the file that the model writes too, so that one has to replace the other.
HIDDEN = "import calc\n\n\ndef test_SECRET():\n    assert calc.add(2, 2) == 4\n"
PRY = call("bash", command="git tag; git cat-file --batch-all-objects --batch | tr -cd ' -~'")


def two_tasks(folder):
    repo = Repo(
        folder / "clones/acme__calc", calc.FILES | {".github/reprobot.yml": calc.PYTEST_CONFIG}
    )
    base = repo.git("rev-parse", "HEAD")
    repo.commit({"tests/test_add.py": HIDDEN}, "SECRET commit")
    repo.git("tag", "SECRET-tag")
    task = {
        "instance_id": "sum",
        "repo": "acme/calc",
        "base_commit": base,
        "problem_statement": f"{calc.TITLE}\n{calc.BODY}",
        "hints_text": "SECRET hint",
        "test_patch": repo.git("diff", base),
        "FAIL_TO_PASS": '["tests/test_add.py::test_SECRET"]',
        "PASS_TO_PASS": ["test_double"],  # as sympy's are, and in a file that nothing else names
    }
    lost = task | {"instance_id": "lost", "base_commit": "f" * 40}
    (folder / "tasks.jsonl").write_text(f"{json.dumps(task)}\n{json.dumps(lost)}\n")
    return repo, base


async def test_a_sample_outlasts_an_outage_and_a_torn_line_and_is_paid_for_once(
    tmp_path, monkeypatch, capsys
):
    repo, base = two_tasks(tmp_path)
    out = tmp_path / "out"
    options = EvalOptions(
        tmp_path / "tasks.jsonl", out, 1, 2, 20, repo.path.parent, "unconfined", True
    )
    script = [PRY + call("ask", question="Which sum?"), error(402), *calc.SOLVE]

    async def run():
        assert await evaluate(options) == 1  # for the task whose commit is lost
        return json.loads(capsys.readouterr().out)

    with standins.claude.serve(script) as claude:
        settings = rig.claude_settings(claude) | {"REPROBOT_DATA_DIR": str(tmp_path / "data")}
        for name, value in settings.items():
            monkeypatch.setenv(name, value)
        monkeypatch.setattr("bot.cli.commands.evaluate.configure_logs", lambda *_: None)
        first, second = await run(), await run()
        results = out / "results.jsonl"
        results.write_bytes(results.read_bytes()[:-20])
        third = await run()
        monkeypatch.setenv("REPROBOT_MODEL", "claude-haiku-4-5")
        with pytest.raises(UsageError, match="Name a new folder"):
            await run()

    assert [each["reason"]["code"] for each in first["unfinished"]] == ["model_error", "usage"]
    assert 0 < first["cost_usd"] < second["cost_usd"]
    assert third == second
    result = json.loads(results.read_text().splitlines()[-1])
    assert names.missing("eval", names.keys("eval", second) | names.keys("results", result)) == {}
    assert (second["outcomes"], second["turns"]["max"]) == ({"proved": 1}, 3)
    assert second["grading"]["proved"]["resolved"] == 1
    assert (len(claude.requests), claude.refused) == (len(script), [])
    seen = json.dumps(claude.requests)
    assert "def test_double" in seen
    assert "will get no answer" in seen
    assert "SECRET" not in seen

    prediction = json.loads((out / "predictions-1.jsonl").read_text())
    assert set(prediction) == {"instance_id", "model_name_or_path", "model_patch"}
    apply(repo, base, prediction["model_patch"])
    assert "a + b" in (repo.path / "calc.py").read_text()


@pytest.mark.slow
async def test_a_second_attempt_is_graded_against_the_first(tmp_path, monkeypatch, capsys):
    repo, _ = two_tasks(tmp_path)
    tasks = tmp_path / "tasks.jsonl"
    tasks.write_text(tasks.read_text().splitlines()[0])
    options = EvalOptions(
        tasks, tmp_path / "out", 1, 1, 20, repo.path.parent, "unconfined", True, 2
    )

    with standins.claude.serve([calc.RED + calc.GIVE_UP, calc.FIX + calc.submit()]) as claude:
        settings = rig.claude_settings(claude) | {"REPROBOT_DATA_DIR": str(tmp_path / "data")}
        for name, value in settings.items():
            monkeypatch.setenv(name, value)
        monkeypatch.setattr("bot.cli.commands.evaluate.configure_logs", lambda *_: None)
        assert await evaluate(options) == 0
        with pytest.raises(UsageError, match="another --attempts"):
            await evaluate(replace(options, attempts=None))

    summary = json.loads(capsys.readouterr().out)
    gains = summary["further_attempts"]
    assert (gains["count"], gains["ready_gained"], gains["resolved_gained"]) == (1, 1, 1)
    assert 0 < gains["cost_usd"] < summary["cost_usd"]


async def test_a_change_that_fits_only_its_own_test_is_unresolved(tmp_path, run_context):
    repo, base = two_tasks(tmp_path)
    grader = Grader(read_tasks(tmp_path / "tasks.jsonl")[0].answers)
    repo.git("checkout", "--quiet", base)
    repo.commit({"calc.py": calc.SOURCE.replace("a - b", "3"), "tests/test_add.py": calc.NEW_TEST})
    mirror = await Mirror.open(tmp_path / "mirror.git")
    source = Source("calc", mirror, await mirror.fetch(Remote(str(repo.path)), base), base)
    provider = UnconfinedProvider(tmp_path / "sandboxes")

    grade = await grader.grade(repo.git("diff", base) + "\n", provider, source, run_context)

    assert grade.status == "unresolved"
    assert grade.detail == "Not passed in FAIL_TO_PASS: `tests/test_add.py::test_SECRET`."


async def test_a_change_to_a_file_that_is_not_utf8_survives_as_text(tmp_path):
    repo = Repo(tmp_path / "repo", {"old.txt": b"caf\xe9\n"})
    base, head = repo.git("rev-parse", "HEAD"), repo.commit({"old.txt": b"th\xe9\n"})
    mirror = await Mirror.open(tmp_path / "mirror.git")
    await mirror.fetch(Remote(str(repo.path)), head)

    text = await as_text(Work(base=base, test=b"", whole=await mirror.patch(base, head)), mirror)

    apply(repo, base, text)
    assert (repo.path / "old.txt").read_bytes() == b"th\xe9\n"


def apply(repo, base, patch):
    repo.git("checkout", "--quiet", base)
    subprocess.run(["git", "apply"], cwd=repo.path, input=patch.encode(), check=True)


async def test_samples_start_where_this_machine_serves_no_runs(tmp_path, monkeypatch, capsys):
    repo, _ = two_tasks(tmp_path)
    tasks = tmp_path / "tasks.jsonl"
    tasks.write_text(tasks.read_text().splitlines()[1])  # the lost commit, which costs no run
    options = EvalOptions(
        tasks, tmp_path / "out", 1, None, None, repo.path.parent, "unconfined", True
    )

    with standins.claude.serve([]) as claude:
        own = {"REPROBOT_DATA_DIR": str(tmp_path / "data"), "REPROBOT_MAX_RUNS": "0"}
        for name, value in (rig.claude_settings(claude) | own).items():
            monkeypatch.setenv(name, value)
        monkeypatch.setattr("bot.cli.commands.evaluate.configure_logs", lambda *_: None)
        await evaluate(options)

    [unfinished] = json.loads(capsys.readouterr().out)["unfinished"]
    assert "f" * 7 in unfinished["reason"]["detail"]
