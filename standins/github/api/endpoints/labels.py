"""Labels, on a repository and on its issues."""

import re

from standins.github.api.call import ISSUE_OR_PULL, Call, Fields
from standins.github.api.routing import Routes
from standins.github.payloads import issue as payloads
from standins.github.refusal import Json, check_length, invalid

routes = Routes()


@routes.on("GET ~/labels", ISSUE_OR_PULL)
def list_labels(call: Call) -> list[Json]:
    return [payloads.label(label) for label in call.page(call.repo.labels.values())]


@routes.on("POST ~/labels", ISSUE_OR_PULL, 201)
def create_label(call: Call) -> Json:
    name, description = call.body.need("name", str), call.body.get("description", str)
    color = call.body.get("color", str) or "ededed"
    if name.casefold() in call.repo.labels:
        raise invalid("Label", "already_exists", field="name")
    if not re.fullmatch("[0-9a-fA-F]{6}", color):
        raise invalid("Label", "invalid", field="color")
    check_length("Label", "description", description, 100)
    label = call.repo.ensure_label(name)
    label.color, label.description = color, description
    return payloads.label(label)


@routes.on("POST ~/issues/{number:int}/labels", ISSUE_OR_PULL)
def add_labels(call: Call, number: int) -> list[Json]:
    issue = call.issue(number)
    for name in _names(call):
        issue.label(name, call.by)
    return payloads.labels(issue)


@routes.on("DELETE ~/issues/{number:int}/labels/{name:path}", ISSUE_OR_PULL)
def remove_label(call: Call, number: int, name: str) -> list[Json]:
    issue = call.issue(number)
    issue.unlabel(name, call.by)
    return payloads.labels(issue)


def _names(call: Call) -> list[str]:
    sent = call.request.json
    return (Fields({"labels": sent}) if isinstance(sent, list) else call.body).each("labels", str)
