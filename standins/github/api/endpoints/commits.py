"""Commits' combined statuses, and comparisons of commits."""

from standins.github.api.call import Call
from standins.github.api.routing import Routes
from standins.github.payloads import checks, git
from standins.github.payloads.repo import api_url, repository
from standins.github.refusal import Json, Refusal, found
from standins.github.state import diff
from standins.github.state.checks import Status

routes = Routes()
RELATIONS = {
    (False, False): "identical",
    (True, False): "ahead",
    (False, True): "behind",
    (True, True): "diverged",
}


@routes.on("GET ~/commits/{ref:path}/status", "statuses")
def get_combined_status(call: Call, ref: str) -> Json:
    """Return a commit's combined status, which is `pending` if it has no statuses at all."""
    sha = call.repo.sha(ref)
    latest = {status.context: status for status in _statuses(call, sha)}.values()
    states = {status.state for status in latest}
    unfailed = "success" if states == {"success"} else "pending"
    return {
        "state": "failure" if states & {"error", "failure"} else unfailed,
        "sha": sha,
        "total_count": len(latest),
        "statuses": [checks.status(call.repo, status) for status in call.page(latest)],
        "repository": repository(call.repo),
        "commit_url": f"{api_url(call.repo)}/commits/{sha}",
        "url": f"{api_url(call.repo)}/commits/{sha}/status",
    }


@routes.on("GET ~/compare/{base:path}...{head:path}", "contents")
def compare(call: Call, base: str, head: str) -> Json:
    repo = call.repo
    old, new = found(repo.git.resolve(base)), found(repo.git.resolve(head))
    common = repo.git.merge_base(old, new)
    if common is None:
        raise Refusal(404, f"No common ancestor between {base} and {head}.")
    ahead, behind = repo.git.log(f"{old}..{new}"), repo.git.log(f"{new}..{old}")
    page = f"{repo.html_url}/compare/{old}...{new}"
    return {
        "url": f"{api_url(repo)}/compare/{old}...{new}",
        "html_url": page,
        "permalink_url": page,
        "diff_url": f"{page}.diff",
        "patch_url": f"{page}.patch",
        "status": RELATIONS[bool(ahead), bool(behind)],
        "ahead_by": len(ahead),
        "behind_by": len(behind),
        "total_commits": len(ahead),
        "base_commit": git.commit(repo, repo.git.commit(old)),
        "merge_base_commit": git.commit(repo, repo.git.commit(common)),
        "commits": [git.commit(repo, commit) for commit in ahead[:250]],
        "files": _files(call, common, new),
    }


def _files(call: Call, old: str, new: str) -> list[Json]:
    changes = diff.changes(call.repo.git, old, new)
    return [git.file_change(call.repo, new, change) for change in changes[:300]]


def _statuses(call: Call, sha: str) -> list[Status]:
    return [status for status in call.repo.checks.statuses if status.sha == sha]
