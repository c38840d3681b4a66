"""The webhook events that we handle. Each mostly prompts us to read GitHub's state again."""

from collections.abc import Callable
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, TypeAdapter

from bot.domain import Frozen
from bot.github.models import Comment, Issue, Label, Repository, Review, ReviewComment, User
from bot.patterns import same_label

CHECK_NAME = "Reprobot"
FAILED_CONCLUSIONS = ("failure", "timed_out")
FAILED_STATES = ("failure", "error")
_USER_TEXT_FIELDS = ("title", "body", "diff_hunk")
_PRESSES = ("rerequested", "requested_action")
NEW_CODE = ("opened", "reopened", "ready_for_review", "synchronize")
"""The actions after which a pull request may have a commit to prove."""
HANDLED: dict[str, tuple[str | None, ...]] = {
    "issues": ("opened", "labeled", "unlabeled", "closed", "transferred", "deleted", "unlocked"),
    "issue_comment": ("created",),
    "pull_request": (*NEW_CODE, "closed", "labeled", "unlocked"),
    "pull_request_review": ("submitted",),
    "pull_request_review_comment": ("created",),
    "check_run": ("completed", *_PRESSES),
    "check_suite": ("rerequested",),
    "status": (None,),
    "installation": ("created", "suspend", "deleted"),
    "installation_repositories": ("added", "removed"),
}


class _Pull(Issue):
    """A pull request as a delivery has it."""

    title: str = ""
    merged: Annotated[bool, BeforeValidator(bool)] = False  # it can be null


class _Identified(Frozen):
    id: int


class _Delivery(Frozen):
    action: str = ""
    installation: _Identified
    repository: Repository
    sender: User


class IssuesEvent(_Delivery):
    name: Literal["issues"]
    issue: Issue
    label: Label | None = None
    found_labelling: int | None = None
    """The id of the `labeled` event, if it was found by polling and not delivered.

    `issue` is then as it was found, not as it was labelled.
    """

    def concerns(self, label: str) -> bool:
        """Check whether the event is about this label, or opens an issue that has it.

        An issue opened with labels also fires `labeled` for each, but not reliably.
        """
        if self.action == "opened":
            return self.issue.has_label(label)
        return self.label is not None and same_label(self.label.name, label)


class CommentEvent(_Delivery):
    name: Literal["issue_comment"]
    issue: Issue
    comment: Comment


class ReviewEvent(_Delivery):
    name: Literal["pull_request_review"]
    pull_request: _Pull
    review: Review


class ReviewCommentEvent(_Delivery):
    name: Literal["pull_request_review_comment"]
    pull_request: _Pull
    comment: ReviewComment


class PullEvent(_Delivery):
    name: Literal["pull_request"]
    pull_request: _Pull
    label: Label | None = None


class CheckEvent(_Delivery):
    name: Literal["check_run", "status"]
    sha: str
    failed: bool = False
    branches: tuple[str, ...] = ()
    """The branches whose head the commit is."""


class PressEvent(_Delivery):
    """A press of a check run's button, of its "Re-run", or of "Re-run all" on its suite."""

    name: Literal["press"]
    app: str
    """The slug of the App whose check it is."""
    sha: str
    branch: str | None = None
    button: str | None = None
    """The button's identifier, or None for a re-run."""
    url: str = ""


class AccessEvent(_Delivery):
    """An event for the App gaining or losing access. It is not about one repository."""

    name: Literal["installation", "installation_repositories"]
    repository: Repository = Repository(id=0, full_name="")

    @property
    def is_gain(self) -> bool:
        return self.action in ("created", "added")


RepositoryEvent = (
    IssuesEvent
    | CommentEvent
    | ReviewEvent
    | ReviewCommentEvent
    | PullEvent
    | CheckEvent
    | PressEvent
)
WebhookEvent = Annotated[
    RepositoryEvent | AccessEvent,
    Field(discriminator="name"),
]
EVENTS: TypeAdapter[WebhookEvent] = TypeAdapter(WebhookEvent)


def parse_event(name: str, payload: dict[str, Any]) -> WebhookEvent | None:
    """Parse a payload, or return None if we ignore it. Raises ValidationError if malformed."""
    # With no installation it is from a repository's own webhook, and brings no authority to act.
    if not payload.get("installation") or not _is_handled(name, payload):
        return None
    if payload.get("action") in _PRESSES:
        return EVENTS.validate_python(payload | _press(payload))
    if name == "check_run":
        run = payload["check_run"]
        failed = run.get("conclusion") in FAILED_CONCLUSIONS
        heads = (pull["head"] for pull in run.get("pull_requests") or ())
        branches = [head["ref"] for head in heads if head["sha"] == run.get("head_sha")]
        payload = payload | {"sha": run.get("head_sha"), "failed": failed, "branches": branches}
    elif name == "status":
        holding = payload.get("branches") or ()
        branches = [each["name"] for each in holding if each["commit"]["sha"] == payload.get("sha")]
        payload = payload | {"failed": payload["state"] in FAILED_STATES, "branches": branches}
    return EVENTS.validate_python(payload | {"name": name})


def _press(payload: dict[str, Any]) -> dict[str, Any]:
    """Return the fields of a PressEvent, from a check run's payload or a suite's."""
    check = payload.get("check_run") or payload.get("check_suite") or {}
    return {
        "name": "press",
        "app": (check.get("app") or {}).get("slug"),
        "sha": check.get("head_sha"),
        "branch": (check.get("check_suite") or check).get("head_branch"),
        "button": (payload.get("requested_action") or {}).get("identifier"),
        "url": check.get("html_url") or "",
    }


def _is_handled(name: str, payload: dict[str, Any]) -> bool:
    if payload.get("action") not in HANDLED.get(name, ()):
        return False
    match name, payload:
        case "issues", {"action": "opened", "issue": {"labels": []}}:
            return False
        case "pull_request", {"action": "labeled", "sender": {"type": "Bot"}}:
            return False
        case "issues" | "pull_request" | "installation" | "installation_repositories", _:
            return True
        case "check_run", {"action": "rerequested" | "requested_action"}:
            return True
        case "check_run", {"check_run": {"name": check}}:
            return bool(check != CHECK_NAME)
        case "status", {"state": "success" | "failure" | "error"}:
            return True
        case ("check_run" | "status", _) | (_, {"sender": {"type": "Bot"}}):
            return False
    return True


def masked(event: WebhookEvent, redact: Callable[[str], str]) -> WebhookEvent:
    """Return the event with secrets masked in what people wrote. Names and ids stay as they are."""
    parts = {
        name: part.model_copy(
            update={key: redact(text) for key, text in part if key in _USER_TEXT_FIELDS}
        )
        for name, part in event
        if isinstance(part, Frozen)
    }
    return event.model_copy(update=parts)


def subject(event: WebhookEvent) -> str:
    """Return a key for the event's issue, pull request, commit or installation."""
    match event:
        case AccessEvent(is_gain=True):  # separate, so stopping runs never waits for labels
            return f"labels/{event.installation.id}"
        case AccessEvent():
            return f"installation/{event.installation.id}"
        case IssuesEvent() | CommentEvent():
            return f"{event.repository.id}/{event.issue.number}"
        case CheckEvent() | PressEvent():
            return f"{event.repository.id}/{event.sha}"
    return f"{event.repository.id}/{event.pull_request.number}"
