"""Reviews and the comments on a diff."""

from standins.github.api.call import Call, Fields
from standins.github.api.endpoints.comments import in_order
from standins.github.api.endpoints.rendering import with_body
from standins.github.api.routing import Routes
from standins.github.payloads import pull as payloads
from standins.github.refusal import Json, found, invalid
from standins.github.state.pull import RESOURCE, Inline, Pull, Review, ReviewComment

routes = Routes()
STATES = {"APPROVE": "APPROVED", "REQUEST_CHANGES": "CHANGES_REQUESTED", "COMMENT": "COMMENTED"}


@routes.on("GET ~/pulls/{number:int}/reviews", "pull_requests")
def list_reviews(call: Call, number: int) -> list[Json]:
    return [
        with_body(call, payloads.review(each))
        for each in call.page(call.pull(number).reviews_visible_to(call.by))
    ]


@routes.on("POST ~/pulls/{number:int}/reviews", "pull_requests")
def create_review(call: Call, number: int) -> Json:
    state = STATES.get(call.body.choice("event", STATES) or "", "PENDING")
    comments = [_inline(Fields(each)) for each in call.body.each("comments", dict)]
    body = call.body.get("body", str) or ""
    return payloads.review(call.pull(number).review(call.by, state, body, comments))


@routes.on("GET ~/pulls/{number:int}/reviews/{id:int}", "pull_requests")
def get_review(call: Call, number: int, id: int) -> Json:
    return with_body(call, payloads.review(_review(call, number, id)))


@routes.on("GET ~/pulls/{number:int}/comments", "pull_requests")
def list_review_comments(call: Call, number: int) -> list[Json]:
    pull, since = call.pull(number), call.since()
    comments = (each for each in pull.review_comments if each.updated_at >= since)
    return [
        with_body(call, payloads.review_comment(each))
        for each in call.page(in_order(call, comments))
    ]


@routes.on("POST ~/pulls/{number:int}/comments/{id:int}/replies", "pull_requests", 201)
def reply(call: Call, number: int, id: int) -> Json:
    comment = _find([call.pull(number)], id)
    if comment.in_reply_to:
        raise invalid(RESOURCE, field="in_reply_to", message="Replies to replies are not supported")
    return payloads.review_comment(comment.reply(call.by, call.body.need("body", str)))


@routes.on("GET ~/pulls/comments/{id:int}", "pull_requests")
def get_review_comment(call: Call, id: int) -> Json:
    return with_body(call, payloads.review_comment(find_review_comment(call, id)))


def find_review_comment(call: Call, id: int) -> ReviewComment:
    return _find(call.repo.pulls, id)


def _find(pulls: list[Pull], id: int) -> ReviewComment:
    return found(next((c for pull in pulls for c in pull.review_comments if c.id == id), None))


def _review(call: Call, number: int, id: int) -> Review:
    return found(
        next(
            (each for each in call.pull(number).reviews_visible_to(call.by) if each.id == id), None
        )
    )


def _inline(fields: Fields) -> Inline:
    return Inline(
        fields.need("path", str),
        fields.need("line", int),
        fields.need("body", str),
        fields.get("start_line", int),
        fields.choice("side", ("LEFT", "RIGHT")) or "RIGHT",
    )
