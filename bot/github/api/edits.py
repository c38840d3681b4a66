"""Checking who has edited an issue's title or body."""

from datetime import datetime
from typing import Any

from bot.github.api.repository import Repo
from bot.github.models import GHOST, User

_EDITS = """
query($owner: String!, $name: String!, $number: Int!) {
  repository(owner: $owner, name: $name) {
    issue(number: $number) {
      userContentEdits(first: 100) {
        nodes { editedAt editor { __typename login } }
        pageInfo { hasNextPage }
      }
    }
  }
}
"""


async def outsider_edited(repo: Repo, number: int, since: datetime) -> bool:
    """Check whether anyone but a writer may have edited the title or body since `since`.

    Times are in whole seconds, so an edit in that same second counts.
    """
    data = await repo.client.graphql(_EDITS, owner=repo.owner, name=repo.name, number=number)
    edits = data["repository"]["issue"]["userContentEdits"]
    if not edits or edits["pageInfo"]["hasNextPage"]:
        return True  # the edit history is incomplete
    editors = [
        _user(edit["editor"])
        for edit in filter(None, edits["nodes"] or ())
        if datetime.fromisoformat(edit["editedAt"]) >= since
    ]
    events = await repo.events(number)
    editors += (
        each.actor for each in events if each.event == "renamed" and each.created_at >= since
    )
    return not {await repo.role(editor) for editor in editors} <= {"writer"}


def _user(actor: dict[str, Any] | None) -> User:
    return User(login=actor["login"], type=actor["__typename"]) if actor else GHOST
