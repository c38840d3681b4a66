"""Reactions, which work alike on issues, comments and review comments."""

from standins.github.api.call import ISSUE_OR_PULL, Call
from standins.github.api.endpoints.comments import find_comment
from standins.github.api.endpoints.reviews import find_review_comment
from standins.github.api.routing import Routes
from standins.github.payloads.issue import reaction as payload
from standins.github.refusal import Json
from standins.github.state.issue import Post

routes = Routes()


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


def _post(call: Call, subject: dict[str, int]) -> Post:
    [(kind, key)] = subject.items()
    if kind == "issue":
        return call.issue(key)
    return find_comment(call, key) if kind == "comment" else find_review_comment(call, key)
