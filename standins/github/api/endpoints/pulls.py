"""The REST routes for pull requests."""

from starlette.responses import Response

from standins.github.api.call import Call
from standins.github.api.endpoints.issues import listing, update
from standins.github.api.endpoints.rendering import with_body
from standins.github.api.routing import Routes
from standins.github.payloads import pull as payloads
from standins.github.refusal import Json, Refusal, invalid
from standins.github.state.repo import Repo

routes = Routes()


@routes.on("GET ~/pulls", "pull_requests")
def list_pulls(call: Call) -> list[Json]:
    """List pull requests. A `head` filter without its `owner:` is ignored, as on GitHub."""
    owner, colon, branch = call.query.get("head", "").partition(":")
    pulls = (
        pull
        for pull in call.repo.pulls
        if (not colon or (pull.head_repo.owner.casefold(), pull.head) == (owner.casefold(), branch))
        and call.query.get("base") in (None, pull.base)
    )
    return [with_body(call, payloads.listed(pull)) for pull in listing(call, pulls)]


@routes.on("POST ~/pulls", "pull_requests", 201)
def create_pull(call: Call) -> Json:
    if not call.repo.has_pull_requests:
        raise Refusal(404, "Not Found")  # a guess: GitHub does not document this reply
    fields = call.body
    owner, _, head = fields.need("head", str).rpartition(":")
    pull = call.repo.open_pull(
        call.by,
        head,
        fields.need("title", str),
        fields.get("body", str),
        base=fields.need("base", str),
        draft=bool(fields.get("draft", bool)),
        fork=_head_repo(call, owner or call.repo.owner),
    )
    return payloads.pull(pull)


@routes.on("GET ~/pulls/{number:int}", "pull_requests")
def get_pull(call: Call, number: int) -> Json | Response:
    pull = call.pull(number)
    if call.accepts("diff"):
        diff = call.repo.git.run("diff", pull.merge_base, pull.head_sha)
        return Response(diff, media_type="application/vnd.github.diff")
    payload = with_body(call, payloads.pull(pull))
    pull.compute_mergeable()  # computed on request, so only the next response has the value
    return payload


@routes.on("PATCH ~/pulls/{number:int}", "pull_requests")
def update_pull(call: Call, number: int) -> Json:
    """Update a pull request. `draft` is ignored: only GraphQL can change it."""
    pull = call.pull(number)
    if base := call.body.get("base", str):
        pull.retarget(base, call.by)
    update(call, pull)
    return payloads.pull(pull)


@routes.on("PUT ~/pulls/{number:int}/merge", "contents")
def merge_pull(call: Call, number: int) -> Json:
    pull = call.pull(number)
    if call.body.get("sha", str) not in (None, pull.head_sha):
        raise Refusal(409, "Head branch was modified. Review and try the merge again.")
    sha = pull.merge(call.by, call.body.get("merge_method", str) or "merge")
    return {"sha": sha, "merged": True, "message": "Pull Request successfully merged"}


def _head_repo(call: Call, owner: str) -> Repo:
    for repo in call.github.repos:
        if call.repo in (repo, repo.parent) and repo.owner.casefold() == owner.casefold():
            return repo
    raise invalid("PullRequest", "invalid", field="head")
