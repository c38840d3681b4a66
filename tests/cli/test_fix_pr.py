"""`reprobot fix --pr`. The model is scripted, so only the harness is tested."""

import itertools
import json
import subprocess

import pytest

from bot import report
from bot.report.github import without_app
from standins import rig
from standins.claude import call
from standins.github import Refusal
from standins.github.faults import Fault
from tests import calc
from tests.job import LOGIN, open_job


@pytest.fixture
def job(tmp_path):
    with open_job(tmp_path) as job:
        yield job


@pytest.fixture
def fix_pr(job, reprobot, tmp_path):
    """Return a function that runs the command as a job does: with an empty data folder."""
    runners = itertools.count()

    def run(*options, **settings):
        if "--issue" not in options and "GITHUB_EVENT_PATH" not in settings:
            settings["GITHUB_EVENT_PATH"] = str(job.event_file("issues.labeled"))
        data = {"REPROBOT_DATA_DIR": str(tmp_path / f"runner{next(runners)}")}
        code, out, errors = reprobot(
            "fix", "--pr", "--json", *options, **job.settings | data | settings
        )
        assert job.token not in out + errors
        return code, json.loads(out) if out else None, errors

    return run


def url_of(job, issue):
    return f"{job.github.url}/acme/sums/issues/{issue.number}"


def said(issue):
    return [comment.body for comment in issue.comments if comment.author == LOGIN]


@pytest.mark.slow
def test_a_label_becomes_one_pull_request_however_often_the_job_runs(job, fix_pr):
    # Reversed, since the masking of output would hide a token that did get in.
    look = call("bash", command="(env; cat .git/config) | rev")
    issue = job.label([look, *calc.SOLVE], author="reporter")
    issue.edit("reporter", body="Edited after the label.")
    issue.comment("reporter", "Written after the label.")

    code, result, _ = fix_pr()

    [pull], [status] = job.repo.pulls, said(issue)
    assert (code, result["outcome"], result["branch"]) == (0, "proved", pull.head)
    assert result["pull_request"] in status
    assert pull.author == LOGIN
    assert "Fixes #1." in pull.body
    assert "CI is held" in pull.body
    assert without_app.NO_COMMANDS in pull.body
    sent = json.dumps(job.claude.requests)
    assert calc.BODY in sent
    assert "Edited after" not in sent
    assert "Written after" not in sent
    assert "=HTAP" in sent
    assert job.token[::-1] not in sent

    job.claude.requests.clear()
    code, again, _ = fix_pr()
    assert (code, again["outcome"], again["pull_request"]) == (0, "skipped", result["pull_request"])
    assert said(issue) == [status]

    # As a job leaves it that is killed just after opening the pull request.
    [comment] = (each for each in issue.comments if each.author == LOGIN)
    comment.edit(LOGIN, f"### ⏳ Reviewing\n\n{status.splitlines()[-1]}")
    pull.close("maintainer")
    assert fix_pr()[1]["outcome"] == "skipped"
    assert f"it had opened [the pull request]({result['pull_request']})" in said(issue)[0]

    issue.close("maintainer")
    assert fix_pr()[:2] == (0, again)
    assert (len(job.repo.pulls), len(job.repo.branches), job.claude.requests) == (1, 2, [])


@pytest.mark.slow
def test_the_setting_is_named_when_actions_may_not_open_pull_requests(job, fix_pr):
    job.repo.commit(
        "main", {".github/reprobot.yml": f"{calc.CONFIG}approve: {{push: true}}\n"}, "maintainer"
    )
    issue = job.label(calc.SOLVE)
    words = "GitHub Actions is not permitted to create or approve pull requests."
    job.github.faults._add(Fault("POST", "*/pulls", lambda: Refusal(403, words), times=None))

    code, result, errors = fix_pr("--issue", url_of(job, issue), "--yes")

    assert (code, result["outcome"], result["pull_request"]) == (1, "failed", None)
    for text in (errors, said(issue)[-1]):
        assert "Allow GitHub Actions to create and approve pull requests" in text
    assert f"on the branch `{result['branch']}`" in said(issue)[-1]
    assert result["branch"] in job.repo.branches


def test_a_run_that_ends_without_a_change_says_so_once(job, fix_pr):
    job.repo.commit("main", {".github/reprobot.yml": "setup: [\n"}, "maintainer")
    issue = job.label()

    first, second = fix_pr(), fix_pr()

    assert [(code, it["outcome"]) for code, it, _ in (first, second)] == [
        (1, "failed"),
        (1, "skipped"),
    ]
    [status] = said(issue)
    assert "reprobot.yml" in status
    assert status.count(without_app.NO_COMMANDS) == 1

    issue.unlabel("agent", "maintainer")
    issue.label("agent", "maintainer")
    assert fix_pr()[1]["outcome"] == "failed"
    assert len(said(issue)) == 2


def test_a_cancelled_job_says_so_and_can_be_run_again(job, fix_pr, tmp_path):
    job.repo.commit("main", {".github/reprobot.yml": "setup: [\n"}, "maintainer")
    issue = job.label()
    fetch = job.github.faults.delay("POST", "*git-upload-pack", 5)
    env = rig.environment(job.settings | {"REPROBOT_DATA_DIR": str(tmp_path / "cancelled")})
    command = [*rig.REPROBOT, "fix", "--pr", "--issue", url_of(job, issue)]
    with subprocess.Popen(command, env=env) as process:
        while not (fetch.hits and said(issue)):
            with pytest.raises(subprocess.TimeoutExpired):
                process.wait(0.05)
        process.terminate()
    assert [text.startswith(without_app.INTERRUPTED) for text in said(issue)] == [True]

    assert fix_pr()[1]["outcome"] == "failed"
    assert ["reprobot.yml" in text for text in said(issue)] == [True]


def test_the_progress_comment_is_known_as_unfinished():
    assert report.progress(calc.TASK, [], redact=str).startswith(without_app.UNFINISHED)


def test_a_label_from_someone_without_write_access_is_refused_once(job, fix_pr):
    job.repo.grant("helper", "triage")
    issue = job.label(calc.SOLVE, by="helper")

    for options in ((), ("--issue", url_of(job, issue))):
        code, _, errors = fix_pr(*options)
        assert code == 1
        assert "helper added the label `agent`, and has no write access" in errors

    assert ["did not start" in text for text in said(issue)] == [True]
    assert job.claude.requests == []


def test_an_address_needs_the_label_and_text_that_no_outsider_has_edited_since(job, fix_pr):
    issue = job.label(calc.SOLVE, name="bug", author="reporter")
    code, result, _ = fix_pr()
    assert (code, result["outcome"], said(issue)) == (0, "skipped", [])
    code, _, errors = fix_pr("--issue", url_of(job, issue))
    assert (code, "does not have the label `agent`" in errors) == (1, True)

    issue.label("agent", "maintainer")
    issue.edit("reporter", body="Something else.")
    code, _, errors = fix_pr("--issue", url_of(job, issue))
    assert (code, "edited by an outsider" in errors) == (1, True)
    assert (len(said(issue)), job.claude.requests) == (1, [])


@pytest.mark.parametrize(
    ("options", "settings", "cause"),
    [
        (["--sandbox", "unconfined"], {}, "cannot use the sandbox `unconfined`"),
        ([], {"REPROBOT_SANDBOX": "unconfined"}, "cannot use the sandbox `unconfined`"),
        ([], {"GITHUB_TOKEN": ""}, "GITHUB_TOKEN is not set"),
        ([], {"GITHUB_TOKEN": "“dummy”"}, "a symbol that no token has"),
        ([], {"GITHUB_TOKEN": "expired"}, "Bad credentials\nCheck that GITHUB_TOKEN"),
        ([], {"GITHUB_EVENT_PATH": ""}, "needs --issue URL"),
        ([], {"GITHUB_EVENT_PATH": "absent.json"}, "No such file"),
        ([], {"GITHUB_EVENT_PATH": "push.json"}, "is not the labelling of an issue"),
        (["--issue", "issue.md"], {}, "is not an issue's address"),
        (["--claim", "refactor"], {}, "takes no REPO, --attach or --claim"),
    ],
)
def test_a_mistake_is_named_before_anything_is_written(
    job, fix_pr, tmp_path, options, settings, cause
):
    issue = job.label(calc.SOLVE)
    (tmp_path / "push.json").write_text('{"ref": "refs/heads/main"}')

    code, _, errors = fix_pr(*options, **settings)

    assert (code, cause in errors, said(issue)) == (2, True, []), errors
