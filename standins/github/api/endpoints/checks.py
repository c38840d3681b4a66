"""Check runs and suites."""

from collections.abc import Iterable
from dataclasses import dataclass

from standins.github.api.call import Call, Fields, malformed
from standins.github.api.routing import Routes
from standins.github.payloads import checks as payloads
from standins.github.payloads.account import app
from standins.github.refusal import Json, Refusal, found, invalid
from standins.github.state.checks import CONCLUSIONS, CheckRun, Suite

routes = Routes()
MAX_TEXT_BYTES = 65_535
MAX_ANNOTATION_TITLE = 255
BUTTON_LIMITS = {"label": 20, "identifier": 20, "description": 40}
ANNOTATION_FIELDS = {
    "path": str,
    "start_line": int,
    "end_line": int,
    "annotation_level": str,
    "message": str,
}


@dataclass(frozen=True)
class Update:
    """A create or update request, checked in full before any of it takes effect."""

    status: str | None
    conclusion: str | None
    annotations: list[Json]
    replaced: Json

    @classmethod
    def read(cls, body: Fields) -> "Update":
        status = body.choice("status", ("queued", "in_progress", "completed"))
        conclusion = body.choice("conclusion", CONCLUSIONS)
        if conclusion is None and (status == "completed" or "completed_at" in body):
            raise malformed('"conclusion" wasn\'t supplied.')
        texts = ("name", "details_url", "external_id")
        replaced: Json = {name: body.need(name, str) for name in texts if name in body}
        if not replaced.get("details_url", "http://").startswith(("http://", "https://")):
            message = "details_url must use the http or https scheme"
            raise invalid("CheckRun", field="details_url", message=message)
        output = Fields(body.get("output", dict) or {})
        if "output" in body:
            replaced["output"] = _output(output)
        if "actions" in body:
            replaced["actions"] = [_button(each) for each in _at_most(3, body, "actions")]
        annotations = [_annotation(each) for each in _at_most(50, output, "annotations")]
        return cls(status, conclusion, annotations, replaced)

    def apply(self, run: CheckRun) -> None:
        for name, value in self.replaced.items():
            setattr(run, name, value)
        run.annotations += self.annotations
        if self.status and not self.conclusion:
            run.status, run.conclusion, run.completed_at = self.status, None, None


@routes.on("POST ~/check-runs", "checks", 201)
def create_run(call: Call) -> Json:
    """Create a check run, even if the commit already has one of the same name."""
    update, name = Update.read(call.body), call.body.need("name", str)
    run = call.repo.checks.suite_of(call.github.slug, call.body.need("head_sha", str)).add(name)
    update.apply(run)
    run.emit("created", call.by)
    if update.conclusion:
        run.complete(update.conclusion)
    return payloads.check_run(run)


@routes.on("PATCH ~/check-runs/{id:int}", "checks")
def update_run(call: Call, id: int) -> Json:
    run, update = find_run(call, id), Update.read(call.body)
    if run.suite.app != call.github.slug:
        raise Refusal(403, "A check run can only be modified by the GitHub App that created it.")
    update.apply(run)
    if update.conclusion:
        run.complete(update.conclusion)
    return payloads.check_run(run)


@routes.on("GET ~/check-runs/{id:int}", "checks")
def get_run(call: Call, id: int) -> Json:
    return payloads.check_run(find_run(call, id))


@routes.on("GET ~/check-runs/{id:int}/annotations", "checks")
def list_annotations(call: Call, id: int) -> list[Json]:
    run = find_run(call, id)
    absent = dict.fromkeys(["start_column", "end_column", "title", "raw_details"])
    blobs = f"{call.repo.html_url}/blob/{run.sha}"
    return [absent | a | {"blob_href": f"{blobs}/{a['path']}"} for a in call.page(run.annotations)]


@routes.on("GET ~/commits/{ref:path}/check-runs", "checks")
def list_runs_of_commit(call: Call, ref: str) -> Json:
    return _runs(call, _suites(call, ref))


def find_run(call: Call, id: int) -> CheckRun:
    return found(next((run for run in call.repo.checks.runs if run.id == id), None))


def _suites(call: Call, ref: str) -> list[Suite]:
    sha, app_id = call.repo.sha(ref), call.number("app_id", 0)
    return [
        suite
        for suite in call.repo.checks.suites
        if suite.sha == sha and app_id in (0, app(call.github, suite.app)["id"])
    ]


def _runs(call: Call, suites: Iterable[Suite]) -> Json:
    query = call.query
    runs = [
        run
        for suite in suites
        for run in (suite.runs if query.get("filter") == "all" else suite.latest)
        if query.get("check_name") in (None, run.name) and query.get("status") in (None, run.status)
    ]
    page = call.page(sorted(runs, key=lambda run: -run.id))
    return {"total_count": len(runs), "check_runs": [payloads.check_run(run) for run in page]}


def _at_most(limit: int, fields: Fields, name: str) -> list[Fields]:
    items = fields.each(name, dict)
    if len(items) > limit:
        raise malformed(f"No more than {limit} items are allowed; {len(items)} were supplied.")
    return [Fields(item) for item in items]


def _output(fields: Fields) -> Json:
    texts = {"summary": fields.need("summary", str), "text": fields.get("text", str)}
    for name, text in texts.items():
        if text and len(text.encode()) > MAX_TEXT_BYTES:
            message = f"{name} exceeds a maximum bytesize of {MAX_TEXT_BYTES}"
            raise invalid("CheckRun", field=name, message=message)
    return {"title": fields.need("title", str), **texts}


def _button(fields: Fields) -> Json:
    for name, limit in BUTTON_LIMITS.items():
        if len(fields.need(name, str)) > limit:
            raise malformed(f"Only {limit} characters are allowed in {name}.")
    return fields.values


def _annotation(fields: Fields) -> Json:
    for name, kind in ANNOTATION_FIELDS.items():
        fields.need(name, kind)
    fields.choice("annotation_level", ("notice", "warning", "failure"))
    values = fields.values
    if len(title := fields.get("title", str) or "") > MAX_ANNOTATION_TITLE:
        raise malformed(
            f"Only {MAX_ANNOTATION_TITLE} characters are allowed; {len(title)} were supplied."
        )
    texts = values["message"], fields.get("raw_details", str) or ""
    on_one_line = values["start_line"] == values["end_line"]
    is_invalid = (
        not (values["path"].strip() and values["message"].strip())
        or values["end_line"] < values["start_line"]
        or (not on_one_line and ("start_column" in fields or "end_column" in fields))
        or any(len(text.encode()) > MAX_TEXT_BYTES for text in texts)
    )
    if is_invalid:
        raise invalid("CheckRun", "invalid", field="annotations")
    return fields.values
