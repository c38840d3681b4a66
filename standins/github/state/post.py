"""The base of issues, comments and reviews: an author, a body with edit history, and reactions."""

from __future__ import annotations

from dataclasses import dataclass, field
from datetime import datetime
from typing import TYPE_CHECKING

from standins.github.refusal import Json, invalid

if TYPE_CHECKING:
    from standins.github.state.repo import Repo

REACTIONS = ("+1", "-1", "laugh", "confused", "heart", "hooray", "rocket", "eyes")


@dataclass(frozen=True)
class Reaction:
    id: int
    author: str
    content: str
    created_at: datetime


@dataclass
class Revision:
    id: int
    editor: str
    at: datetime
    body: str | None  # set it to None to erase the text from the history, as an author can


@dataclass(eq=False, kw_only=True)
class Post:
    repo: Repo = field(repr=False)
    author: str
    body: str | None
    hidden_as: str | None = None
    reactions: list[Reaction] = field(default_factory=list, repr=False)
    # Empty until the first edit; from then on it starts with the original text.
    revisions: list[Revision] = field(default_factory=list, repr=False)

    def __post_init__(self) -> None:
        self.world = self.repo.world
        self.id = self.world.next_id()
        self.created_at = self.updated_at = self.world.now

    def hide(self, reason: str = "spam") -> None:
        """Minimise a comment or a review. No webhook is sent."""
        self.hidden_as = reason

    def react(self, by: str, content: str) -> Reaction:
        """Add a reaction, or return the identical existing one. No webhook is sent."""
        with self.world.acting(by) as now:
            if content not in REACTIONS:
                raise invalid("Reaction", "invalid", field="content")
            for reaction in self.reactions:
                if (reaction.author, reaction.content) == (by, content):
                    return reaction
            self.reactions.append(Reaction(self.world.next_id(), by, content, now))
            return self.reactions[-1]

    def rewrite(self, by: str, body: str | None) -> Json:
        """Change the body, and return the `changes` for a webhook."""
        if body == self.body:
            return {}
        changes = {"body": {"from": self.body or ""}}
        if not self.revisions:
            original = Revision(self.world.next_id(), self.author, self.created_at, self.body)
            self.revisions.append(original)
        self.revisions.append(Revision(self.world.next_id(), by, self.world.now, body))
        self.body, self.updated_at = body, self.world.now
        return changes
