"""Finding when posts were last edited, and by whom."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

from bot.github.api.repository import Repo
from bot.github.client import GitHubClient
from bot.github.models import GHOST, Comment, User

_LAST_EDITS = """
query($ids: [ID!]!) {
  nodes(ids: $ids) { ... on Comment { createdAt lastEditedAt editor { __typename login } } }
}
"""
_ISSUE_EDITS = """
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


class History:
    """When a post was written, and its last edit, if it has had one."""

    def __init__(self, node: dict[str, Any]) -> None:
        self.created_at = datetime.fromisoformat(node["createdAt"])
        self.changed_at = datetime.fromisoformat(node["lastEditedAt"] or node["createdAt"])
        self.editor = _user_of(node["editor"]) if node["lastEditedAt"] else None


async def histories(client: GitHubClient, node_ids: Sequence[str]) -> list[History]:
    """Return the histories of up to 100 issues, comments or reviews."""
    data = await client.graphql(_LAST_EDITS, ids=list(node_ids))
    return [History(node) for node in data["nodes"]]


def edited_since(comment: Comment, when: datetime) -> bool:
    """Check whether the comment was edited at or after `when`."""
    return comment.created_at < comment.updated_at >= when


async def outsider_edited(repo: Repo, number: int, since: datetime) -> bool:
    """Check whether anyone but a writer may have edited the title or body since `since`.

    Times are in whole seconds, so an edit in that same second counts.
    """
    data = await repo.client.graphql(_ISSUE_EDITS, owner=repo.owner, name=repo.name, number=number)
    edits = data["repository"]["issue"]["userContentEdits"]
    if not edits or edits["pageInfo"]["hasNextPage"]:
        return True  # the edit history is incomplete
    editors = [
        _user_of(edit["editor"])
        for edit in filter(None, edits["nodes"] or ())
        if datetime.fromisoformat(edit["editedAt"]) >= since
    ]
    events = await repo.events(number)
    editors += (
        each.actor for each in events if each.event == "renamed" and each.created_at >= since
    )
    return not {await repo.role(editor) for editor in editors} <= {"writer"}


def _user_of(actor: dict[str, Any] | None) -> User:
    return User(login=actor["login"], type=actor["__typename"]) if actor else GHOST
