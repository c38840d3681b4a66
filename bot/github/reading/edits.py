"""Finding when posts were last edited, and by whom, which only GraphQL reports."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

from bot.github.client import GitHubClient
from bot.github.models import GHOST, User

_LAST_EDITS = """
query($ids: [ID!]!) {
  nodes(ids: $ids) { ... on Comment { createdAt lastEditedAt editor { __typename login } } }
}
"""


class History:
    """When a post was written, and its last edit, if it has had one."""

    def __init__(self, node: dict[str, Any]) -> None:
        self.created_at = datetime.fromisoformat(node["createdAt"])
        self.changed_at = datetime.fromisoformat(node["lastEditedAt"] or node["createdAt"])
        self.editor = user_of(node["editor"]) if node["lastEditedAt"] else None


async def histories(client: GitHubClient, node_ids: Sequence[str]) -> list[History]:
    """Return the histories of up to 100 issues, comments or reviews."""
    data = await client.graphql(_LAST_EDITS, ids=list(node_ids))
    return [History(node) for node in data["nodes"]]


def user_of(actor: dict[str, Any] | None) -> User:
    return User(login=actor["login"], type=actor["__typename"]) if actor else GHOST
