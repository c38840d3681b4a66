"""Repositories, the people who can use them, and their files."""

from base64 import encodebytes

from starlette.responses import Response

from standins.github.api.auth import ANYONE
from standins.github.api.call import Call
from standins.github.api.routing import Routes
from standins.github.payloads import account, git
from standins.github.payloads.repo import repository
from standins.github.refusal import Json, Refusal, found
from standins.github.state.git import TreeEntry
from standins.github.state.git_repo import ROLES
from standins.github.state.ruleset import Ruleset

routes = Routes()
MAX_INLINE_BYTES = 1024 * 1024


@routes.on("GET /users/{login}", ANYONE)
def get_user(call: Call, login: str) -> Json:
    return account.profile(call.github, found(call.github.find_user(login)).login)


@routes.on("GET ~", "metadata")
def get_repository(call: Call) -> Json:
    return repository(call.repo)


@routes.on("GET ~/rules/branches/{branch:path}", "metadata")
def get_branch_rules(call: Call, branch: str) -> list[Json]:
    """List the rules for a branch, which need not exist, including those the App may bypass."""
    source = {"ruleset_source_type": "Repository", "ruleset_source": call.repo.full_name}
    return call.page(
        {"type": kind, "ruleset_id": ruleset.id, **source}
        | ({"parameters": parameters} if parameters else {})
        for ruleset in _rulesets(call)
        if ruleset.covers(branch)
        for kind, parameters in ruleset.rules.items()
    )


@routes.on("GET ~/rulesets/{number:int}", "metadata")
def get_ruleset(call: Call, number: int) -> Json:
    ruleset = found(next((each for each in _rulesets(call) if each.id == number), None))
    return {
        "id": ruleset.id,
        "name": f"Ruleset {ruleset.id}",
        "source": call.repo.full_name,
        "enforcement": "active",
        "current_user_can_bypass": ruleset.bypass,
    }


def _rulesets(call: Call) -> list[Ruleset]:
    if not call.repo.plan_has_rulesets:
        upgrade = "Upgrade to GitHub Pro or make this repository public to enable this feature."
        raise Refusal(403, upgrade)
    return call.repo.rulesets


@routes.on("GET ~/collaborators/{login}/permission", "metadata")
def get_permission(call: Call, login: str) -> Json:
    if call.token is None:
        raise Refusal(401, "Requires authentication")
    if not call.token.can_access(call.repo):
        raise Refusal(403, "Resource not accessible by integration")
    user = account.user(call.github, login)
    if user is None:
        raise Refusal(404, f"{login} is not a user")
    reads_anyway = not call.repo.private and user["type"] != "Bot"
    role = call.repo.role(login) or ("read" if reads_anyway else "")
    permission = ROLES.get(role, "none")
    return {"permission": permission, "role_name": role, "user": user | {"role_name": role}}


@routes.on("GET ~/contents{path:path}", "contents")
def get_contents(call: Call, path: str) -> Json | list[Json] | Response:
    repo, path = call.repo, path.strip("/")
    ref = call.query.get("ref") or repo.default_branch
    sha = repo.git.resolve(ref)
    if sha is None:
        empty = "This repository is empty."
        raise Refusal(404, f"No commit found for the ref {ref}" if repo.branches else empty)
    if not path:
        return [git.content(repo, ref, entry) for entry in repo.git.entries(sha)]
    if ".." in path.split("/"):
        raise Refusal(404, "Not Found")
    entry = found(next(iter(repo.git.entries(sha, path)), None))
    if entry.type == "tree":
        return [git.content(repo, ref, each) for each in repo.git.entries(sha, f"{path}/")]
    return _file(call, ref, entry)


def _file(call: Call, ref: str, entry: TreeEntry) -> Json | Response:
    payload = git.content(call.repo, ref, entry)
    if entry.type == "commit":
        return payload | {"submodule_git_url": ""}
    data = call.repo.git.blob(entry.sha)
    if call.accepts("raw"):
        return Response(data, media_type="application/vnd.github.raw")
    if payload["type"] == "symlink":
        return payload | {"target": data.decode(errors="replace")}
    if len(data) > MAX_INLINE_BYTES:
        return payload | {"encoding": "none", "content": ""}
    return payload | {"encoding": "base64", "content": encodebytes(data).decode()}
