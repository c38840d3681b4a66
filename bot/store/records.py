"""The records that the service stores beside its runs, and the Store that groups the tables."""

import hashlib
from collections.abc import Collection
from datetime import UTC, datetime
from enum import StrEnum
from typing import Literal

from pydantic import Field
from sqlalchemy import Connection, delete, select

from bot.domain import Acceptance, Claim, Note, Outcome, Post
from bot.redaction import Redactor
from bot.store import tables
from bot.store.database import Database
from bot.store.ledger import Ledger
from bot.store.record_table import EditableTable, Record, RecordTable
from bot.store.runs import JobKind, RunTable
from bot.store.values import LastingValues

LONGEST_NOTE = 1_000


class Pull(Record):
    """One of our pull requests."""

    number: int
    issue: int
    run: str
    branch: str
    head: str
    """The commit that `outcome` applies to."""
    outcome: Outcome
    proved_at: datetime | None = None
    """When `outcome` was stored. A command that was written earlier cannot be about it."""
    claim: Claim | None = None
    """The claim that later proofs test."""
    named_claim: Claim | None = None
    """The claim that a person has named or accepted. If `claim` differs, it is the model's."""
    acceptance: Acceptance | None = None
    state: Literal["open", "closed", "merged"] = "open"
    own_commits: tuple[str, ...] = ()
    ci_held: bool = False
    descriptions: tuple[str, ...] = ()
    """The last two descriptions that we wrote, used to detect what a person has added."""
    titles: tuple[str, ...] = ()
    """The title that we wrote, or two while it is being changed. Any other is a person's."""


class ItemKind(StrEnum):
    """The kinds of inbox item that name no job. The stored values differ from JobKind's."""

    COMMENT = "comment"
    INSTRUCTION = "instruction"
    RETRY = "retry"
    APPROVE = "approve"
    RELEASE_CI = "release"
    PUSH = "push"


class InboxItem(Record):
    """A writer's comment, command or review, a push or a CI result, queued for its issue."""

    kind: ItemKind | JobKind
    """What has arrived, or the job that it asks for."""
    delivery: str
    issue: int
    pull: int | None = None
    posts: tuple[Post, ...] = ()
    """Any comments that the writer linked to, then the writer's own."""
    at: datetime | None = None
    claim: Claim | None = None
    """The claim that the writer named."""
    commit: str | None = None
    """The commit on whose check run the writer pressed a button."""
    meant_for_run: bool = False
    """Whether a run was queued or running when the item arrived."""
    not_before: datetime | None = None
    """The time until which the item is left in the inbox."""
    taken: bool = False

    @property
    def key(self) -> str:
        """The id without the repository's, such as `comment-12`."""
        return self.id.partition("/")[2]

    @property
    def is_due(self) -> bool:
        return not self.not_before or self.not_before <= datetime.now(UTC)

    @property
    def is_command(self) -> bool:
        """Whether the item is a writer's `/agent` command, which must get a reply."""
        return self.kind is not ItemKind.COMMENT and bool(self.posts)


class OutboxMessage(Record):
    """A comment in the outbox. It is deleted once it has been posted on GitHub."""

    installation: int
    repository: str
    number: int
    key: str
    """The key in the comment's hidden marker, which keeps it from being posted twice."""
    text: str
    replaces: bool = False
    """Whether to edit an existing comment that has this key."""
    fallback_key: str | None = None
    """The key for a new comment, if GitHub refuses the edit."""
    asked_by: str | None = None
    """The id of the run whose question this is."""
    created_at: datetime = Field(default_factory=lambda: datetime.now(UTC))
    not_before: datetime | None = None


class KeptNote(Record):
    note: Note
    forgotten: bool = False


class NoteTable(RecordTable[KeptNote]):
    """Repositories' notes: conventions that their writers have stated, kept for later runs."""

    async def numbered(self, repository_id: int) -> dict[int, Note]:
        """Return a repository's notes by number, without the forgotten ones."""
        kept = await self.find(repository_id=repository_id, forgotten=False)
        return {each.position: each.note for each in kept}

    async def keep(self, repository_id: int, note: Note, redact: Redactor) -> int:
        """Store a note and return its number. A repeat changes nothing, even of a forgotten one."""
        note = note.model_copy(update={"text": redact(note.text)[:LONGEST_NOTE]})
        key = hashlib.sha256(f"{repository_id} {note.url} {note.text}".encode()).hexdigest()
        await self.add(KeptNote(id=key, repository_id=repository_id, note=note))
        return (await self.find(id=key))[0].position

    async def forget(self, repository_id: int, number: int) -> bool:
        """Forget a note, and return whether the repository had one with this number."""
        kept = await self.newest(repository_id=repository_id, position=number)
        if kept:
            await self._change(kept, forgotten=True)
        return kept is not None


class Store:
    def __init__(self, database: Database) -> None:
        self._database = database
        self.runs = RunTable(database)
        self.pulls = EditableTable(database, tables.pulls, Pull)
        self.inbox = EditableTable(database, tables.inbox, InboxItem)
        self.outbox = EditableTable(database, tables.outbox, OutboxMessage)
        self.notes = NoteTable(database, tables.notes, KeptNote)
        self.values = LastingValues(database)
        self.ledger = Ledger(database)

    async def forget_issue(self, repository_id: int, issue: int, runs: Collection[str]) -> None:
        """Delete an issue's records and journals, unless a run is unfinished or not in `runs`."""
        here = {"repository_id": repository_id, "issue": issue}
        ids = select(tables.runs.c.id).filter_by(**here)
        live = ids.where(tables.runs.c.id.not_in(runs) | ~tables.runs.c.finished)

        def forget(db: Connection) -> None:
            if not db.scalar(live):
                db.execute(delete(tables.journal).where(tables.journal.c.run_id.in_(runs)))
                for table in (tables.inbox, tables.pulls, tables.runs):
                    db.execute(delete(table).filter_by(**here))

        await self._database.transact(forget)
