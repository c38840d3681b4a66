"""The deliveries that we act on."""

from typing import Any

from bot.domain import Frozen
from bot.github.models import Issue, Label, Repository, User


class Installation(Frozen):
    id: int


class IssuesEvent(Frozen):
    action: str
    installation: Installation
    repository: Repository
    sender: User
    issue: Issue
    label: Label | None = None

    def applied(self, name: str) -> bool:
        """An issue opened with labels also fires `labeled` for each, but not dependably."""
        if self.action == "opened":
            return self.issue.has_label(name)
        return self.label is not None and self.label.name.casefold() == name.casefold()


def parse_event(name: str, payload: dict[str, Any]) -> IssuesEvent | None:
    """None for an event that we do not handle. Raises ValidationError for a malformed one."""
    if name != "issues" or payload.get("action") not in ("opened", "labeled"):
        return None
    if not payload.get("installation"):
        return None  # from a repository's own webhook, which brings no authority to act
    event = IssuesEvent.model_validate(payload)
    return event if event.issue.labels else None
