"""Issues and their events."""

from collections.abc import Iterable
from typing import TypeVar

from standins.github.api import auth
from standins.github.api.call import ISSUE_OR_PULL, Call
from standins.github.api.endpoints.rendering import with_body
from standins.github.api.routing import Routes
from standins.github.payloads import issue as payloads
from standins.github.refusal import Json, Refusal
from standins.github.state.issue import Issue

routes = Routes()
AnyIssue = TypeVar("AnyIssue", bound=Issue)


@routes.on("GET ~/issues", "issues")
def list_issues(call: Call) -> list[Json]:
    """List the repository's issues, pull requests included."""
    labels = {name.strip().casefold() for name in call.query.get("labels", "").split(",")} - {""}
    since = call.since()
    issues = (
        issue
        for issue in call.repo.numbered.values()
        if labels <= {name.casefold() for name in issue.labels}
        and not (issue.deleted or issue.moved_to)
        and issue.updated_at >= since
        and call.query.get("creator") in (None, issue.author)
    )
    return [with_body(call, payloads.issue(issue)) for issue in listing(call, issues)]


@routes.on("POST ~/issues", "issues", 201)
def create_issue(call: Call) -> Json:
    title, body = call.body.need("title", str), call.body.get("body", str)
    return payloads.issue(call.repo.open_issue(call.by, title, body, call.body.each("labels", str)))


@routes.on("GET ~/issues/{number:int}", ISSUE_OR_PULL)
def get_issue(call: Call, number: int) -> Json:
    return with_body(call, payloads.issue(call.issue(number)))


@routes.on("GET ~/issues/{number:int}/parent", "issues")
def get_parent(call: Call, number: int) -> Json:
    parent = call.issue(number).parent
    if parent is None:
        raise Refusal(404, "No parent issue found")
    auth.require(call.token, parent.repo, "read", "issues")
    return with_body(call, payloads.issue(parent))


@routes.on("GET ~/issues/{number:int}/events", ISSUE_OR_PULL)
def list_events(call: Call, number: int) -> list[Json]:
    issue = call.issue(number)
    return [payloads.event(issue, event) for event in call.page(issue.events)]


def listing(call: Call, issues: Iterable[AnyIssue]) -> list[AnyIssue]:
    """Return the page for `state`, `sort` and `direction`: by default open ones, newest first."""
    state, by_update = call.query.get("state", "open"), call.query.get("sort") == "updated"
    chosen = sorted(
        (issue for issue in issues if state in ("all", issue.state)),
        key=lambda issue: (issue.updated_at if by_update else issue.created_at, issue.number),
        reverse=call.query.get("direction") != "asc",
    )
    return call.page(chosen)


def update(call: Call, issue: Issue) -> None:
    state = call.body.choice("state", ("open", "closed"))
    body = (call.body.get("body", str) or "") if "body" in call.body else None
    issue.edit(call.by, call.body.get("title", str), body)
    if state == "closed":
        issue.close(call.by, call.body.get("state_reason", str) or "completed")
    elif state == "open":
        issue.reopen(call.by)
