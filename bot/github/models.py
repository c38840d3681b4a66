"""GitHub's objects, with only the fields that we use, so that a change to any other is harmless."""

from datetime import datetime
from typing import Annotated, Literal

from pydantic import BeforeValidator

from bot.domain import Frozen


class User(Frozen):
    login: str
    id: int = 0
    type: str = "User"

    @property
    def is_bot(self) -> bool:
        return self.type == "Bot"


GHOST = User(login="ghost")

# GitHub sends null for a deleted account and for an empty body.
Author = Annotated[User, BeforeValidator(lambda user: user or GHOST)]
Body = Annotated[str, BeforeValidator(lambda body: body or "")]


class Label(Frozen):
    name: str


class Repository(Frozen):
    id: int
    full_name: str
    default_branch: str = ""
    clone_url: str = ""


class Issue(Frozen):
    number: int
    title: str
    body: Body = ""
    user: Author = GHOST
    state: Literal["open", "closed"] = "open"
    labels: tuple[Label, ...] = ()
    comments: int = 0

    def has_label(self, name: str) -> bool:
        return any(label.name.casefold() == name.casefold() for label in self.labels)


class Comment(Frozen):
    id: int
    body: Body = ""
    user: Author = GHOST
    created_at: datetime
    updated_at: datetime
    html_url: str = ""


class IssueEvent(Frozen):
    id: int
    event: str
    actor: Author = GHOST
    label: Label | None = None
    created_at: datetime


class PullRequest(Frozen):
    number: int
    html_url: str
    state: Literal["open", "closed"]
    body: Body = ""
