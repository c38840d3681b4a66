"""JSON for check runs and suites, their Actions forms (jobs and runs), and commit statuses."""

from zlib import crc32

from standins.github.payloads.account import LONG_AGO, app, user
from standins.github.payloads.git import simple_commit
from standins.github.payloads.pull import minimal
from standins.github.payloads.repo import api_url, repository
from standins.github.payloads.scalars import ids, node_id, stamp, urls
from standins.github.refusal import Json
from standins.github.state.checks import CheckRun, Status, Suite
from standins.github.state.git_repo import GitRepo


def check_run(it: CheckRun) -> Json:
    repo = it.suite.repo
    url = f"{api_url(repo)}/check-runs/{it.id}"
    return {
        **_progress(it),
        "url": url,
        "external_id": it.external_id,
        "details_url": it.details_url or repo.world.url,
        "app": app(repo.world, it.suite.app),
        "check_suite": {"id": it.suite.id},
        "pull_requests": [minimal(pull) for pull in it.suite.pulls],
        "output": {
            **{key: it.output.get(key) for key in ("title", "summary", "text")},
            "annotations_count": len(it.annotations),
            "annotations_url": f"{url}/annotations",
        },
    }


def check_suite(it: Suite) -> Json:
    url = f"{api_url(it.repo)}/check-suites/{it.id}"
    return {
        **ids("CS", it.id),
        **_summary(it),
        "url": url,
        "check_runs_url": f"{url}/check-runs",
        "app": app(it.repo.world, it.app),
        "before": next(iter(it.commit.parents), None),
        "after": it.sha,
        "latest_check_runs_count": len(it.latest),
    }


def job(it: CheckRun) -> Json:
    api = api_url(it.suite.repo)
    return {
        **_progress(it),
        **dict.fromkeys(["runner_id", "runner_name", "runner_group_id", "runner_group_name"]),
        "url": f"{api}/actions/jobs/{it.id}",
        "check_run_url": f"{api}/check-runs/{it.id}",
        "run_id": it.suite.run_id,
        "run_url": f"{api}/actions/runs/{it.suite.run_id}",
        "workflow_name": it.suite.workflow,
        "head_branch": it.suite.branch,
        "created_at": stamp(it.started_at),
        "labels": ["ubuntu-latest"],
    }


def workflow(it: Suite) -> Json:
    name = it.workflow or ""
    number, file = crc32(name.encode()), f"{name.lower()}.yml"
    return {
        **ids("W", number),
        **LONG_AGO,
        "name": name,
        "path": f".github/workflows/{file}",
        "state": "active",
        "url": f"{api_url(it.repo)}/actions/workflows/{number}",
        "html_url": f"{it.repo.html_url}/actions/workflows/{file}",
        "badge_url": f"{it.repo.html_url}/actions/workflows/{file}/badge.svg",
    }


def workflow_run(it: Suite) -> Json:
    repo, definition = it.repo, workflow(it)
    url = f"{api_url(repo)}/actions/runs/{it.run_id}"
    return {
        **ids("WFR", it.run_id),
        **_summary(it),
        **urls(url, "artifacts cancel jobs logs rerun"),
        **dict.fromkeys(["actor", "triggering_actor"], user(repo.world, it.pusher)),
        "url": url,
        "html_url": f"{repo.html_url}/actions/runs/{it.run_id}",
        "name": it.workflow,
        "display_title": it.commit.message.partition("\n")[0],
        "event": "pull_request" if it.pulls else "push",
        "path": definition["path"],
        "workflow_id": definition["id"],
        "workflow_url": definition["url"],
        "check_suite_id": it.id,
        "check_suite_node_id": node_id("CS", it.id),
        "check_suite_url": f"{api_url(repo)}/check-suites/{it.id}",
        "head_repository": repository(repo),
        "run_number": it.number,
        "run_attempt": 1,
        "run_started_at": stamp(it.created_at),
        "previous_attempt_url": None,
    }


def status(repo: GitRepo, it: Status) -> Json:
    return {
        **ids("SC", it.id),
        **dict.fromkeys(["created_at", "updated_at"], stamp(it.created_at)),
        "url": f"{api_url(repo)}/statuses/{it.sha}",
        "context": it.context,
        "state": it.state,
        "description": it.description,
        "target_url": it.target_url,
        "avatar_url": None,
    }


def _progress(it: CheckRun) -> Json:
    return {
        **ids("CR", it.id),
        "name": it.name,
        "head_sha": it.sha,
        "html_url": f"{it.suite.repo.html_url}/runs/{it.id}",
        "status": it.status,
        "conclusion": it.conclusion,
        "started_at": stamp(it.started_at),
        "completed_at": stamp(it.completed_at),
    }


def _summary(it: Suite) -> Json:
    ends = (run.completed_at for run in it.runs if run.completed_at)
    return {
        "status": it.status,
        "conclusion": it.conclusion,
        "head_branch": it.branch,
        "head_sha": it.sha,
        "head_commit": simple_commit(it.commit),
        "pull_requests": [minimal(pull) for pull in it.pulls],
        "repository": repository(it.repo),
        "created_at": stamp(it.created_at),
        "updated_at": stamp(max(ends, default=it.created_at)),
    }
