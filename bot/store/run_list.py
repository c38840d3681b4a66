"""The list of runs, which the database filters, pages and adds up."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from typing import Annotated, NamedTuple, get_args

from pydantic import Field, ValidationError, field_validator
from sqlalchemy import ColumnElement, Connection, func, select

from bot.domain import Frozen, OutcomeKind, Reason
from bot.domain.events import Ended
from bot.errors import UsageError
from bot.store import tables
from bot.store.database import Database
from bot.store.runs import JobKind, Run
from bot.text import printable

STATES = (*(kind for part in get_args(OutcomeKind) for kind in get_args(part)), "unfinished")
"""The values of `Run.public_state`."""
JOBS = {kind.name.lower(): kind for kind in JobKind}
"""The kinds of job, by the names that people see."""

_LONGEST_SEARCH = 500
_ADDRESS = re.compile(r"https?://[^/\s]+/([^/\s]+/[^/\s]+)/(?:issues|pull)/(\d+)\S*")


class RunFilter(Frozen):
    """Which runs to list. An empty field matches every run."""

    repo: str = ""
    state: str = ""
    job: str = ""
    q: str = ""
    """Words of the title, a number, `owner/name#number`, an issue's address or a run's id."""
    days: Annotated[int, Field(ge=1, le=3_650)] | None = None

    @field_validator("repo", "q")
    @classmethod
    def _tidy(cls, text: str) -> str:
        return printable(text).strip()

    @property
    def first_day(self) -> date | None:
        return datetime.now(UTC).date() - timedelta(self.days - 1) if self.days else None

    def conditions(self) -> list[ColumnElement[bool]]:
        """Return the filter as SQL. Raises UsageError if it can match no run."""
        for name, value, known in (("state", self.state, STATES), ("job", self.job, JOBS)):
            if value and value not in known:
                raise UsageError(f"No {name} is called “{value}”. Use one of: {', '.join(known)}.")
        if len(self.q) > _LONGEST_SEARCH:
            raise UsageError(f"A search can have at most {_LONGEST_SEARCH} characters.")
        runs, found = tables.runs.c, []
        if self.repo:
            found.append(func.lower(runs.repository) == self.repo.lower())
        if self.state:
            found.append(runs.public_state == self.state)
        if self.job:
            found.append(runs.job == JOBS[self.job].value)
        if self.days:
            found.append(runs.day >= self.first_day)
        for word in _ADDRESS.sub(r"\1#\2", self.q).casefold().split():
            end = " " if re.search(r"#\d+$", word) else ""  # so that #5 does not find #50
            found.append(runs.words.contains(word + end, autoescape=True))
        return found


class ListedRun(NamedTuple):
    run: Run
    pull_state: str | None
    """The state of the pull request that the run opened."""
    reason: Reason | None
    """Why the run ended or waits: its own reason, or else the first gate that its proof failed."""


class Total(NamedTuple):
    """The number and cost of the runs that share a day, a state and a pull request's state."""

    day: date
    state: str
    cost_usd: float
    pull: str | None
    runs: int = 1


class RunList:
    def __init__(self, database: Database) -> None:
        self._database = database
        runs, pulls = tables.runs.c, tables.pulls.c
        state = select(pulls.state).where(pulls.run == runs.id).limit(1)
        self._pull_state = state.scalar_subquery().label("pull_state")

    async def page(self, wanted: RunFilter, size: int, skip: int = 0) -> list[ListedRun]:
        """Return up to `size` matching runs, newest first, after the first `skip`."""
        runs = tables.runs.c
        query = select(runs.document, self._pull_state).where(*wanted.conditions())
        query = query.order_by(runs.position.desc()).limit(size).offset(skip)

        def read(db: Connection) -> list[ListedRun]:
            rows = [(Run.model_validate_json(text), pull) for text, pull in db.execute(query)]
            return [ListedRun(run, pull, _reason(db, run)) for run, pull in rows]

        return await self._database.transact(read)

    async def totals(self, wanted: RunFilter) -> list[Total]:
        """Add up all the matching runs."""
        runs = tables.runs.c
        rows = select(runs.day, runs.public_state, runs.cost_usd, self._pull_state)
        day, state, cost, pull = rows.where(*wanted.conditions()).subquery().c
        query = select(day, state, func.sum(cost), pull, func.count()).group_by(day, state, pull)
        return await self._database.transact(lambda db: [Total(*row) for row in db.execute(query)])

    async def repositories(self) -> Sequence[str]:
        """Return the names of the repositories that have runs, in alphabetical order."""
        query = select(tables.runs.c.repository).distinct()
        names = await self._database.transact(lambda db: db.scalars(query).all())
        return sorted(names, key=str.casefold)


def _reason(db: Connection, run: Run) -> Reason | None:
    if not run.finished:
        return None  # a reopened run still has the reason of its last attempt
    if run.reason or run.outcome != "unproved":
        return run.reason
    # Only the journal has the proof. One row of it is read, since a journal can be megabytes.
    journal = tables.journal.c
    ends = select(journal.event).where(
        journal.run_id == run.id, journal.event.contains('"kind":"ended"')
    )
    with suppress(ValidationError):  # a damaged journal is reported on the run's own page
        last = db.scalar(ends.order_by(journal.seq.desc()).limit(1))
        if proof := Ended.model_validate_json(last or "").outcome.proof:
            return next(iter(proof.reasons), None)
    return None
