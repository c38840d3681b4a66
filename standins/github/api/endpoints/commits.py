"""Branches, commits and commit statuses."""

from standins.github.api.call import Call
from standins.github.api.routing import Routes
from standins.github.payloads import checks, git
from standins.github.payloads.account import user
from standins.github.payloads.repo import api_url, repository
from standins.github.refusal import Json, Refusal, found
from standins.github.state import diff
from standins.github.state.checks import Status

routes = Routes()
EMPTY_TREE = "4b825dc642cb6eb9a060e54bf8d69288fbee4904"
RELATIONS = {
    (False, False): "identical",
    (True, False): "ahead",
    (False, True): "behind",
    (True, True): "diverged",
}


@routes.on("GET ~/branches", "contents")
def list_branches(call: Call) -> list[Json]:
    repo = call.repo
    return [
        {
            "name": name,
            "commit": git.pointer(repo, "commit", sha),
            "protected": name in repo.protected,
        }
        for name, sha in call.page(repo.branches.items())
    ]


@routes.on("GET ~/branches/{name:path}", "contents")
def get_branch(call: Call, name: str) -> Json:
    repo = call.repo
    sha, url = repo.branches.get(name), f"{api_url(repo)}/branches/{name}"
    if sha is None:
        raise Refusal(404, "Branch not found")
    return {
        "name": name,
        "commit": git.commit(repo, repo.git.commit(sha)),
        "protected": name in repo.protected,
        "protection": {"enabled": name in repo.protected},
        "protection_url": f"{url}/protection",
        "_links": {"self": url, "html": f"{repo.html_url}/tree/{name}"},
    }


@routes.on("GET ~/commits", "contents")
def list_commits(call: Call) -> list[Json]:
    repo = call.repo
    if not repo.branches:
        raise Refusal(409, "Git Repository is empty.")
    tip = found(repo.git.resolve(call.query.get("sha") or repo.default_branch))
    return [git.commit(repo, commit) for commit in call.page(reversed(repo.git.log(tip)))]


@routes.on("GET ~/commits/{ref:path}/statuses", "statuses")
def list_statuses(call: Call, ref: str) -> list[Json]:
    statuses = reversed(_statuses(call, call.repo.sha(ref)))
    return [_with_creator(call, status) for status in call.page(statuses)]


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


@routes.on("POST ~/statuses/{sha}", "statuses", 201)
def create_status(call: Call, sha: str) -> Json:
    context, state = call.body.get("context", str) or "default", call.body.need("state", str)
    description, target = call.body.get("description", str), call.body.get("target_url", str)
    status = call.repo.checks.set_status(sha, context, state, description, target, call.by)
    return _with_creator(call, status)


@routes.on("GET ~/commits/{ref:path}", "contents")
def get_commit(call: Call, ref: str) -> Json:
    commit = call.repo.git.commit(call.repo.sha(ref))
    files = _files(call, next(iter(commit.parents), EMPTY_TREE), commit.sha)
    return git.commit(call.repo, commit) | {"files": files}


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


def _with_creator(call: Call, status: Status) -> Json:
    return checks.status(call.repo, status) | {"creator": user(call.github, status.author)}
