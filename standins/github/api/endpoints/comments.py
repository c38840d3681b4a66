"""Comments in the main conversation of an issue or a pull request."""

from collections.abc import Iterable
from typing import TypeVar

from standins.github.api.call import ISSUE_OR_PULL, Call
from standins.github.api.endpoints.rendering import with_body
from standins.github.api.routing import Routes
from standins.github.payloads import issue as payloads
from standins.github.refusal import Json, Refusal, found
from standins.github.state.issue import Comment, Post

routes = Routes()
AnyPost = TypeVar("AnyPost", bound=Post)


@routes.on("GET ~/issues/{number:int}/comments", ISSUE_OR_PULL)
def list_comments(call: Call, number: int) -> list[Json]:
    return _page(call, call.issue(number).comments)


@routes.on("POST ~/issues/{number:int}/comments", ISSUE_OR_PULL, 201)
def create_comment(call: Call, number: int) -> Json:
    issue = call.issue(number)
    if issue.locked and not call.github.apps_bypass_locks:
        raise Refusal(403, "Unable to create comment because issue is locked.")
    return payloads.comment(issue.comment(call.by, call.body.need("body", str)))


@routes.on("GET ~/issues/comments/{id:int}", ISSUE_OR_PULL)
def get_comment(call: Call, id: int) -> Json:
    return with_body(call, payloads.comment(find_comment(call, id)))


@routes.on("PATCH ~/issues/comments/{id:int}", ISSUE_OR_PULL)
def update_comment(call: Call, id: int) -> Json:
    comment = find_comment(call, id)
    comment.edit(call.by, call.body.need("body", str))
    return payloads.comment(comment)


@routes.on("DELETE ~/issues/comments/{id:int}", ISSUE_OR_PULL)
def delete_comment(call: Call, id: int) -> None:
    find_comment(call, id).delete(call.by)


def find_comment(call: Call, id: int) -> Comment:
    comment = found(next((each for each in _all(call) if each.id == id), None))
    call.issue(comment.issue.number)
    return comment


def in_order(call: Call, posts: Iterable[AnyPost]) -> list[AnyPost]:
    """Sort posts as the query asks, by default oldest first. `direction` requires `sort`."""
    sort = call.query.get("sort")
    return sorted(
        posts,
        key=lambda post: (post.updated_at if sort == "updated" else post.created_at, post.id),
        reverse=sort is not None and call.query.get("direction") == "desc",
    )


def _all(call: Call) -> list[Comment]:
    return [comment for issue in call.repo.numbered.values() for comment in issue.comments]


def _page(call: Call, comments: list[Comment]) -> list[Json]:
    since = call.since()
    page = call.page(comment for comment in comments if comment.updated_at >= since)
    return [with_body(call, payloads.comment(comment)) for comment in page]
