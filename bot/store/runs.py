"""A run's record and its state machine. No other module changes a run's state."""

import secrets
from collections.abc import Callable
from datetime import UTC, datetime
from enum import StrEnum
from typing import Any

from pydantic import ConfigDict, Field
from sqlalchemy import Connection, select, update

from bot.domain import READY, OtherPull, Outcome, OutcomeKind, Reason
from bot.store import tables
from bot.store.database import Database
from bot.store.record_table import Record, RecordTable


class JobKind(StrEnum):
    """The kinds of job that a run can do, each in bot/service/jobs. The values are stored."""

    FIX = "issue"
    REVISE = "review"
    REPAIR = "checks"
    UPDATE = "update"
    PROVE = "proof"
    CLAIM = "claim"
    ACCEPT = "accept"
    REPRODUCE = "reproduce"
    PROVE_OTHER = "other-proof"
    TEST = "test"
    FINISH = "finish"
    BACKPORT = "backport"


class RunState(StrEnum):
    """Where a run stands. It is derived from the stored fields, and drawn in architecture.md."""

    QUEUED = "queued"
    RUNNING = "running"
    AWAITING_ANSWER = "awaiting_answer"
    AWAITING_APPROVAL = "awaiting_approval"
    SUCCEEDED = "succeeded"
    UNSUCCESSFUL = "unsuccessful"

    @property
    def is_waiting(self) -> bool:
        return self in (RunState.AWAITING_ANSWER, RunState.AWAITING_APPROVAL)

    @property
    def has_ended(self) -> bool:
        return self in (RunState.SUCCEEDED, RunState.UNSUCCESSFUL)


def _new_key() -> str:
    return secrets.token_hex(16)


class Run(Record):
    """A run's identity and scheduling state. Its task and its events are in its journal."""

    model_config = ConfigDict(validate_by_name=True, serialize_by_alias=True)

    delivery: str
    installation: int
    repository: str
    issue: int
    label: str
    title: str = ""
    key: str = Field(default_factory=_new_key)
    """The secret at the end of the run page's URL. The id would not do, as it can be computed."""
    link_revoked: bool = False
    """Whether the operator has revoked the issue's links, so that `key` must not be published."""
    created_at: datetime = Field(default_factory=lambda: datetime.now(UTC))
    into: str | None = None
    """The base branch, if that is not the default branch."""
    pull: int | None = None
    """The pull request that the run revises, or has opened."""
    other_pull: OtherPull | None = None
    """The task's, if a command or event on someone else's pull request started the run."""
    is_unasked: bool = False
    """The task's: whether the repository's config started the run, with no writer asking."""
    job_kind: JobKind = Field(default=JobKind.FIX, alias="purpose")
    causes: tuple[str, ...] = Field(default=(), alias="answers")
    """The keys of the label event, comments, reviews or CI results that the run responds to."""

    base: str | None = None
    head: str | None = None
    branch: str | None = None

    attempt: int = Field(default=0, alias="stint")
    """How many times the run has been reopened."""
    announced_attempt: int = Field(default=-1, alias="noticed")
    """The last attempt that has started or been announced as queued."""
    stop: str | None = None
    """Why the run was asked to stop. It polls this field while it is running."""
    worker: str | None = None
    """The id of the worker that is executing the run. One that crashes leaves its id here."""
    crashes: int = 0
    """How many workers in a row have crashed during the run, with no progress in between."""
    progress_at_crash: int = 0
    finished: bool = False
    """Whether the current attempt is over: the run has ended, or is waiting for a person."""
    finished_at: datetime | None = None
    cost_usd: float = 0.0
    outcome: OutcomeKind | None = None
    """The outcome of the last attempt to finish. Reopening the run does not clear it."""
    reason: Reason | None = None
    asked_at: datetime | None = None
    """When, by GitHub's clock, the run's question or request for approval was posted."""

    @property
    def state(self) -> RunState:
        if not self.finished:
            return RunState.RUNNING if self.worker else RunState.QUEUED
        if self.outcome == "waiting":
            is_approval = self.reason and self.reason.asks_approval
            return RunState.AWAITING_APPROVAL if is_approval else RunState.AWAITING_ANSWER
        is_success = self.outcome in (*READY, "answered", "reproduced")
        return RunState.SUCCEEDED if is_success else RunState.UNSUCCESSFUL

    @property
    def public_state(self) -> str:
        """The state as pages and JSON show it: the outcome, or `unfinished`."""
        return (self.outcome or "failed") if self.finished else "unfinished"

    def had_asked_by(self, when: datetime | None) -> bool:
        """Check whether the run had asked by `when`. Earlier comments cannot answer or approve."""
        return bool(self.state.is_waiting and when and self.asked_at and when >= self.asked_at)


class RunTable(RecordTable[Run]):
    """The stored runs. Each transition returns the run as it is now stored.

    A count is advanced from the caller's copy of the run, not from the stored one. A transaction
    that is run again, or two workers that make the same transition, then advance it only once.
    """

    def __init__(self, database: Database) -> None:
        super().__init__(database, tables.runs, Run)

    async def unannounced(self) -> list[Run]:
        """Return the unfinished runs that have neither started nor been announced as queued."""
        columns = tables.runs.c
        return await self.find(columns.announced_attempt < columns.attempt, finished=False)

    async def claim(self, run: Run, worker: str) -> Run:
        """Mark a queued run as running on this worker."""
        return await self._change(run, worker=worker)

    async def release(self, run: Run) -> Run:
        """Take a run from its worker. Unless it has finished, it is queued again."""
        return await self._change(run, worker=None)

    async def record_crash(self, run: Run, progress: int) -> Run:
        """Queue a run whose worker has died. Progress since the last crash restarts the count."""
        crashes = run.crashes + 1 if progress == run.progress_at_crash else 1
        return await self._change(run, worker=None, crashes=crashes, progress_at_crash=progress)

    async def finish(self, run: Run, outcome: Outcome) -> Run:
        """End the current attempt with this outcome, which may be to wait for a person."""
        run = await self._change(
            run,
            finished=True,
            finished_at=datetime.now(UTC),
            outcome=outcome.kind,
            reason=outcome.reason,
            cost_usd=outcome.cost_usd,
            worker=None,
            crashes=0,
        )
        # A stop that came too late to prevent a question must still end the wait.
        return await self.request_stop(run, run.stop) if run.stop else run

    async def request_stop(self, run: Run, why: str) -> Run:
        """Ask a run to stop. The result is `finished` only if it had ended, with nothing to stop.

        A waiting run is reopened, so that it can report that it has stopped.
        """
        if not run.finished:
            run = await self._change(run, stop=why)  # it may have finished since it was read
        return await self._reopen(run, stop=why) if run.state.is_waiting else run

    async def reopen(self, run: Run) -> Run:
        """Queue a finished run for another attempt, and withdraw any request to stop."""
        return await self._reopen(run, stop=None)

    async def reopen_for_replies(self, run: Run, keys: tuple[str, ...]) -> Run:
        """Queue a waiting run to respond to these review comments. A request to stop stands."""
        return await self._reopen(run, causes=run.causes + keys)

    async def _reopen(self, run: Run, **changes: object) -> Run:
        if not run.finished:  # its next attempt would overlap this one
            raise ValueError(f"Run {run.id} is {run.state}, so it cannot be reopened.")
        return await self._change(run, finished=False, attempt=run.attempt + 1, **changes)

    async def mark_announced(self, run: Run) -> Run:
        """Record that this attempt needs no "Queued" comment: it has one, or has started."""
        return await self._change(run, announced_attempt=run.attempt)

    async def set_asked_at(self, run: Run, when: datetime | None) -> Run:
        """Record when the run's question was posted, or None while it is still in the outbox."""
        return await self._change(run, asked_at=when)

    async def set_commits(self, run: Run, base: str, head: str | None) -> Run:
        return await self._change(run, base=base, head=head)

    async def set_branch(self, run: Run, branch: str) -> Run:
        return await self._change(run, branch=branch)

    async def set_pull(self, run: Run, number: int) -> Run:
        return await self._change(run, pull=number)

    async def revoke_links(self, run: Run) -> list[Run]:
        """Give every run of this run's issue a new key that is not published, and return them.

        Their pages link to each other, so one key is as good as all of them.
        """
        return await self._change_issue(run, lambda: {"key": _new_key(), "link_revoked": True})

    async def publish_links(self, run: Run) -> list[Run]:
        """Let the current keys of this run's issue be published, and return its runs."""
        return await self._change_issue(run, lambda: {"link_revoked": False})

    async def _change_issue(self, run: Run, changes: Callable[[], dict[str, Any]]) -> list[Run]:
        def change(db: Connection) -> list[Run]:
            runs = [each.model_copy(update=changes()) for each in self._lock_issue(db, run)]
            for each in runs:
                db.execute(update(tables.runs).filter_by(id=each.id).values(self._row(each)))
            return runs

        return await self._database.transact(change)

    def _lock_issue(self, db: Connection, run: Run) -> list[Run]:
        """Lock and return the runs of this run's issue, with any added while waiting to lock."""
        here = {"repository_id": run.repository_id, "issue": run.issue}
        db.execute(update(tables.runs).filter_by(**here).values(issue=run.issue))
        documents = select(tables.runs.c.document).filter_by(**here).order_by("position")
        return [Run.model_validate_json(each) for each in db.scalars(documents)]

    def _insert(self, db: Connection, record: Run) -> None:
        """Insert a run. If its issue's links are revoked, so is its own, which leads to them."""
        if any(each.link_revoked for each in self._lock_issue(db, record)):
            record = record.model_copy(update={"link_revoked": True})
        super()._insert(db, record)

    def _row(self, record: Run) -> dict[str, Any]:
        """Add the columns by which run_list.py filters and adds up."""
        numbers = [f"{record.repository}#{n}" for n in (record.issue, record.pull) if n]
        words = " ".join([record.title, *numbers, record.id])
        return super()._row(record) | {
            "job": record.job_kind.value,
            "public_state": record.public_state,
            "day": record.created_at.astimezone(UTC).date(),
            "words": words.replace("\0", " ").casefold(),  # PostgreSQL's text cannot hold a NUL
        }
