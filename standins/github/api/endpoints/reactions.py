"""Reactions, which work alike on issues, comments and review comments."""

from standins.github.api.call import ISSUE_OR_PULL, Call
from standins.github.api.endpoints.comments import find_comment
from standins.github.api.endpoints.reviews import find_review_comment
from standins.github.api.routing import Routes
from standins.github.payloads.issue import reaction as payload
from standins.github.refusal import Json, found
from standins.github.state.issue import Post

routes = Routes()


@routes.on("GET ~/issues/{issue:int}/reactions", ISSUE_OR_PULL)
@routes.on("GET ~/issues/comments/{comment:int}/reactions", ISSUE_OR_PULL)
@routes.on("GET ~/pulls/comments/{review_comment:int}/reactions", "pull_requests")
def list_reactions(call: Call, **subject: int) -> list[Json]:
    content = call.query.get("content")
    chosen = (each for each in _post(call, subject).reactions if content in (None, each.content))
    return [payload(call.github, reaction) for reaction in call.page(chosen)]


@routes.on("POST ~/issues/{issue:int}/reactions", ISSUE_OR_PULL, 201)
@routes.on("POST ~/issues/comments/{comment:int}/reactions", ISSUE_OR_PULL, 201)
@routes.on("POST ~/pulls/comments/{review_comment:int}/reactions", "pull_requests", 201)
def create_reaction(call: Call, **subject: int) -> Json:
    post = _post(call, subject)
    earlier = list(post.reactions)
    reaction = post.react(call.by, call.body.need("content", str))
    if reaction in earlier:
        call.status = 200
    return payload(call.github, reaction)


@routes.on("DELETE ~/issues/{issue:int}/reactions/{id:int}", ISSUE_OR_PULL)
@routes.on("DELETE ~/issues/comments/{comment:int}/reactions/{id:int}", ISSUE_OR_PULL)
@routes.on("DELETE ~/pulls/comments/{review_comment:int}/reactions/{id:int}", "pull_requests")
def delete_reaction(call: Call, id: int, **subject: int) -> None:
    reactions = _post(call, subject).reactions
    reactions.remove(found(next((each for each in reactions if each.id == id), None)))


def _post(call: Call, subject: dict[str, int]) -> Post:
    [(kind, key)] = subject.items()
    if kind == "issue":
        return call.issue(key)
    return find_comment(call, key) if kind == "comment" else find_review_comment(call, key)
