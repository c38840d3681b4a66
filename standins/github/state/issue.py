"""Issues, with their comments, labels, reactions and history."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime

from standins.github.refusal import (
    MAX_BODY,
    MAX_TITLE,
    Json,
    Refusal,
    check_comment,
    check_length,
    invalid,
)
from standins.github.state.git_repo import GitRepo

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
    """The base of issues, comments and reviews: an author, an edited body, and reactions."""

    repo: IssueTracker = field(repr=False)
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


@dataclass
class Label:
    repo: IssueTracker = field(repr=False)
    id: int
    name: str
    color: str = "ededed"
    description: str | None = None


@dataclass(frozen=True)
class IssueEvent:
    id: int
    event: str
    actor: str
    created_at: datetime
    details: Json


@dataclass(eq=False, kw_only=True)
class Comment(Post):
    issue: Issue = field(repr=False)
    body: str

    def edit(self, by: str, body: str) -> None:
        with self.world.acting(by):
            check_comment("IssueComment", body)
            if changes := self.rewrite(by, body):
                self.emit("edited", by, changes=changes)

    def delete(self, by: str) -> None:
        with self.world.acting(by):
            self.issue.comments.remove(self)
            self.emit("deleted", by)

    def emit(self, action: str, by: str, **parts: object) -> None:
        self.issue.updated_at = self.world.now
        self.repo.emit("issue_comment", action, by, issue=self.issue, comment=self, **parts)


@dataclass(eq=False, kw_only=True)
class Issue(Post):
    number: int
    title: str
    state: str = "open"
    state_reason: str | None = None
    closed_at: datetime | None = None
    locked: bool = False
    deleted: bool = False
    moved_to: Issue | None = field(default=None, repr=False)
    parent: Issue | None = field(default=None, repr=False)  # of a sub-issue
    labels: list[str] = field(default_factory=list)
    comments: list[Comment] = field(default_factory=list, repr=False)
    events: list[IssueEvent] = field(default_factory=list, repr=False)

    def comment(self, by: str, text: str) -> Comment:
        with self.world.acting(by):
            check_comment("IssueComment", text)
            comment = Comment(repo=self.repo, issue=self, author=by, body=text)
            self.comments.append(comment)
            comment.emit("created", by)
            return comment

    def label(self, name: str, by: str) -> None:
        """Add a label, in the repository's spelling. Do nothing if the issue already has it."""
        with self.world.acting(by):
            label = self.repo.ensure_label(name)
            if label.name not in self.labels:
                self.labels.append(label.name)
                self.announce_label("labeled", label, by)

    def unlabel(self, name: str, by: str) -> None:
        with self.world.acting(by):
            label = self.repo.labels.get(name.casefold())
            if label is None or label.name not in self.labels:
                raise Refusal(404, "Label does not exist")
            self.labels.remove(label.name)
            self.announce_label("unlabeled", label, by)

    def edit(self, by: str, title: str | None = None, body: str | None = None) -> None:
        """Edit the title and body. None leaves a field as it is; an empty body becomes null."""
        with self.world.acting(by):
            check_text(self.title if title is None else title, body)
            changes = {} if body is None else self.rewrite(by, body or None)
            if title is not None and title != self.title:
                changes["title"] = {"from": self.title}
                self.record("renamed", by, rename={"from": self.title, "to": title})
                self.title = title
            if changes:
                self.emit("edited", by, changes=changes)

    def close(self, by: str, reason: str = "completed") -> None:
        with self.world.acting(by) as now:
            if self.state == "open":
                self.state, self.state_reason, self.closed_at = "closed", reason, now
                self.record("closed", by)
                self.emit("closed", by)

    def reopen(self, by: str) -> None:
        with self.world.acting(by):
            if self.state == "closed":
                self.state, self.state_reason, self.closed_at = "open", "reopened", None
                self.record("reopened", by)
                self.emit("reopened", by)

    def lock(self, by: str, locked: bool = True) -> None:
        with self.world.acting(by):
            if locked != self.locked:
                self.locked = locked
                self.emit("locked" if locked else "unlocked", by)

    def delete(self, by: str) -> None:
        with self.world.acting(by):
            self.deleted = True
            self.emit("deleted", by)

    def transfer(self, to: IssueTracker, by: str) -> Issue:
        """Move the issue to another repository. The stand-in keeps only author, title and body."""
        with self.world.acting(by):
            self.moved_to = to.open_issue(self.author, self.title, self.body)
            self.emit("transferred", by, changes=self.moved_to)
            return self.moved_to

    def announce_label(self, action: str, label: Label, by: str) -> None:
        self.record(action, by, label={"name": label.name, "color": label.color})
        self.emit(action, by, label=label)

    def record(self, event: str, by: str, **details: object) -> None:
        self.events.append(IssueEvent(self.world.next_id(), event, by, self.world.now, details))

    def emit(self, action: str, by: str, **parts: object) -> None:
        self.updated_at = self.world.now
        self.repo.emit("issues", action, by, issue=self, **parts)


@dataclass(eq=False, repr=False)
class IssueTracker(GitRepo):
    """A repository with labels and issues. Pull requests share the issues' numbers."""

    labels: dict[str, Label] = field(default_factory=dict)  # by casefolded name
    numbered: dict[int, Issue] = field(default_factory=dict)
    pushed_at: datetime | None = None

    def ensure_label(self, name: str) -> Label:
        check_length("Label", "name", name, 50)
        with self.world.lock:
            return self.labels.setdefault(name.casefold(), Label(self, self.world.next_id(), name))

    def open_issue(
        self, author: str, title: str, body: str | None, labels: Sequence[str] = ()
    ) -> Issue:
        """Open an issue. As with a template, its labels count as the author's, whatever role."""
        with self.world.acting(author):
            check_text(title, body)
            number = len(self.numbered) + 1
            issue = Issue(repo=self, number=number, author=author, title=title, body=body or None)
            applied = {label.name: label for label in map(self.ensure_label, labels)}
            issue.labels = list(applied)
            self.numbered[number] = issue
            issue.emit("opened", author)
            for label in applied.values():
                issue.announce_label("labeled", label, author)
            return issue


def check_text(title: str, body: str | None) -> None:
    if not title.strip():
        raise invalid("Issue", "missing_field", field="title")
    check_length("Issue", "title", title, MAX_TITLE)
    check_length("Issue", "body", body, MAX_BODY)
