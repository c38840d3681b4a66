import json
import subprocess
from importlib.metadata import version
from pathlib import Path
from typing import get_args

import pytest

import standins.claude
import standins.openai
from bot import domain
from bot.cli.main import Claim
from standins import rig
from tests import calc
from tests.released import names
from tests.repos import Repo

UNCONFINED = ("--sandbox", "unconfined", "--json")
PROOF_KEYS = {
    "findings",
    "not_run",
    "verdict",
    "reasons",
    "reproducers",
    "regressions",
    "flaky",
    "already_failing",
    *("claim", "resolved", "weaknesses", "mutants", "accepted", "skipped"),
}


@pytest.fixture
def repo(tmp_path):
    return Repo(tmp_path / "repo", calc.FILES)


def fix(reprobot, repo, script, *options):
    with standins.claude.serve(script) as claude:
        issue = f"# {calc.TITLE}\n\n{calc.BODY}\n".encode("utf-16")
        settings = rig.claude_settings(claude)
        options = ("--issue", "-", *options, *UNCONFINED)
        return reprobot("fix", repo.path, *options, stdin=issue, **settings)


def test_fix_leaves_a_branch_that_prove_accepts_and_touches_nothing_else(reprobot, repo):
    repo.commit({".github/reprobot.yml": f"{calc.CONFIG}branch_prefix: bots/\nsign_off: true\n"})
    repo.git("branch", "agent")  # in the way of only the default prefix
    (repo.path / "calc.py").write_text("uncommitted")

    code, out, _ = fix(reprobot, repo, calc.SOLVE)

    result = json.loads(out)
    assert set(result) == {
        "outcome",
        "branch",
        "description",
        "proof",
        "cost_usd",
        "page",
        "attempts",
        "attempt",
    }
    assert calc.REPRODUCER in Path(result["page"]).read_text()
    assert (code, result["outcome"], result["branch"]) == (0, "proved", "bots/add-subtracts")
    assert result["cost_usd"] > 0
    assert "Proved" in result["description"]
    assert repo.git("status", "--short", "--branch") == "## main\n M calc.py"
    assert repo.git("rev-list", "--count", "main..bots/add-subtracts") == "2"
    signers = repo.git("log", "--format=%(trailers:only)", "main..bots/add-subtracts")
    assert signers.count("Signed-off-by: Reprobot <reprobot@localhost>") == 2

    code, out, _ = reprobot(
        "prove", "repo", "--base", "main", "--head", result["branch"], *UNCONFINED
    )

    assert (code, json.loads(out)) == (0, result["proof"])
    assert set(result["proof"]) == PROOF_KEYS
    assert result["proof"]["reproducers"] == [calc.REPRODUCER]


@pytest.mark.slow
def test_fix_runs_on_chat_completions_with_another_model_as_reviewer(reprobot, repo, tmp_path):
    repo.commit({".github/reprobot.yml": calc.CONFIG.replace("review: false", "review: true")})
    (tmp_path / "data").mkdir()
    prices = "small: {input: 0, output: 0}\nlarge: {input: 2, output: 0}\n"
    (tmp_path / "data/prices.yml").write_text(prices)
    report = standins.claude.call("report", findings=[]).using(input=50_000, output=1)
    with standins.openai.serve([*calc.SOLVE, report], server=standins.openai.LLAMA_CPP) as chat:
        code, out, _ = reprobot(
            *("fix", repo.path, "--issue", "-", *UNCONFINED),
            stdin=f"# {calc.TITLE}\n\n{calc.BODY}\n".encode(),
            REPROBOT_MODEL_PROVIDER="openai",
            OPENAI_BASE_URL=chat.url,
            REPROBOT_MODEL="small",
            REPROBOT_REVIEW_MODEL="large",
        )

    result = json.loads(out)
    assert (code, result["outcome"], result["cost_usd"], chat.refused) == (0, "proved", 0.1, [])
    assert [each["model"] for each in chat.requests] == ["small"] * len(calc.SOLVE) + ["large"]


@pytest.mark.slow
def test_fix_and_prove_test_the_claim_that_the_operator_names(reprobot, repo):
    edit = standins.claude.call("edit", path="calc.py", old="a * 2", new="a + a")

    code, out, _ = fix(reprobot, repo, [calc.PLAN, edit + calc.submit()], "--claim", "refactor")

    result = json.loads(out)
    assert (code, result["outcome"], result["proof"]["claim"]) == (0, "checked", "refactor")
    prove = ("prove", "repo", "--base", "main", "--head", result["branch"], *UNCONFINED)
    code, out, _ = reprobot(*prove, "--claim", "refactor")
    assert (code, json.loads(out)["verdict"]) == (0, "checked")
    code, _, errors = reprobot(*prove, "--claim", "tidy")
    assert (code, "'refactor'" in errors) == (2, True)


def test_prove_excuses_an_accepted_test(reprobot, repo):
    broken = "tests/test_calc.py::Test::test_double"
    repo.git("checkout", "--quiet", "-b", "change")
    source = calc.SOURCE.replace("a - b", "a + b").replace("* 2", "* 3")
    repo.commit({"calc.py": source, "tests/test_add.py": calc.NEW_TEST})
    revisions = ("--base", "main", "--head", "change")

    code, out, _ = reprobot("prove", "repo", *revisions, "--accept", f"./{broken}", *UNCONFINED)

    proof = json.loads(out)
    assert (code, proof["accepted"], proof["regressions"]) == (0, [broken], [])


def test_the_command_line_offers_every_claim():
    assert get_args(get_args(get_args(Claim)[0])[0]) == get_args(domain.Claim)


@pytest.mark.parametrize(("config", "name"), [("", "agent"), ("branch_prefix: bots/", "bots")])
def test_a_branch_in_the_prefixs_way_is_found_before_the_model_is_asked(
    reprobot, tmp_path, config, name
):
    repo = Repo(tmp_path / "repo", calc.FILES | {".github/reprobot.yml": calc.CONFIG + config})
    repo.git("branch", name)

    code, _, errors = fix(reprobot, repo, [])

    assert code == 2
    assert f"beside one named {name}" in errors


@pytest.mark.slow
def test_fix_exits_1_with_no_branch_when_nothing_was_reproduced(reprobot, repo):
    code, out, _ = fix(reprobot, repo, [calc.GIVE_UP])

    result = json.loads(out)
    assert (code, result["outcome"], result["branch"]) == (1, "not_reproduced", None)
    assert "Nothing more to try." in result["description"]
    assert "label" not in result["description"]


def test_prove_exits_1_and_says_why(reprobot, repo):
    repo.commit({"calc.py": calc.SOURCE.replace("* 2", "* 3")})

    code, out, _ = reprobot("prove", "repo", "--base", "HEAD~", "--head", "HEAD", *UNCONFINED[:2])

    assert code == 1
    assert out.startswith("unproved\n")
    assert "Regressions:\n  tests/test_calc.py::Test::test_double" in out


@pytest.mark.slow
def test_prove_prints_the_verdict_before_the_checks_have_run(repo, tmp_path):
    printed = tmp_path / "printed"
    check = f"checks: [{{name: early, command: grep -qx proved {printed}}}]\n"
    repo.commit({".github/reprobot.yml": calc.CONFIG + check})
    fixed = calc.SOURCE.replace("a - b", "a + b")
    repo.commit({"calc.py": fixed, "tests/test_add.py": calc.NEW_TEST})
    command = [*rig.REPROBOT, "prove", "--base", "HEAD~", "--head", "HEAD", *UNCONFINED[:2]]
    env = rig.environment({"REPROBOT_DATA_DIR": str(tmp_path / "data")})

    with printed.open("w") as out:
        done = subprocess.run(command, cwd=repo.path, env=env, stdout=out, stderr=subprocess.PIPE)

    assert done.returncode == 0
    assert b"early with the change  (exit 0" in done.stderr
    assert printed.read_text().startswith("proved\n\nFail before the fix and pass after:\n")


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        (["serve"], "REPROBOT_WEBHOOK_SECRET is not set. Choose"),
        (["demo", "--live"], "ANTHROPIC_API_KEY is not set. Create a key"),
        (["fix", "repo", "--issue", "repo/calc.py"], "ANTHROPIC_API_KEY is not set"),
        (["fix", "repo", "--issue", "absent.md"], "absent.md cannot be read"),
        (["prove", ".", "--base", "a", "--head", "b"], "not a git repository"),
        (["prove", "repo", "--base", "absent", "--head", "HEAD"], "absent"),
        (["prove", "repo", "--base", "HEAD", "--head", "HEAD", "--sandbox", "e2b"], "E2B_API_KEY"),
    ],
)
def test_bad_usage_exits_2_with_the_cause(reprobot, repo, args, cause):
    code, out, errors = reprobot(*args)

    assert (code, out) == (2, "")
    assert cause in errors


def test_the_version_is_the_packages(reprobot):
    assert reprobot("--version") == (0, f"reprobot {version('reprobot')}\n", "")


@pytest.mark.slow
def test_the_demo_ends_proved_and_says_that_it_was_scripted(reprobot):
    code, out, errors = reprobot("demo", "--json", ANTHROPIC_API_KEY="a-key-that-must-not-be-used")

    assert code == 0
    assert names.missing("demo", names.keys("demo", json.loads(out))) == {}
    assert [run["outcome"] for run in json.loads(out)["runs"]] == ["proved", "proved"]
    assert "Revision 1: Round half a second up" in json.loads(out)["runs"][1]["description"]
    page = Path(json.loads(out)["runs"][1]["page"]).read_text()
    others = json.loads(out)["other_jobs"]
    assert (others["reproduce"]["outcome"], others["prove"]["outcome"]) == ("reproduced", "proved")
    assert "test_just_below_zero" in others["reproduce"]["description"]
    assert "test_days" in others["prove"]["description"]
    assert "Please round halves up" in page
    assert "replies were scripted" in page
    assert "replies in the thread: You are right" in errors
    assert "Writing a test that shows the problem" in errors
    assert "replies were scripted" in errors
