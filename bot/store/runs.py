"""The runs that the service has taken on."""

from typing import Any

from sqlalchemy import insert, select, update
from sqlalchemy.exc import IntegrityError

from bot.domain import Frozen, Task
from bot.store import tables
from bot.store.database import Database


class Run(Frozen):
    id: str
    delivery: str
    installation: int
    repository_id: int
    repository: str
    number: int
    label: str
    task: Task
    base: str | None = None
    """The commit that it works from, once it has begun."""
    branch: str | None = None
    finished: bool = False


class Runs:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def add(self, run: Run) -> None:
        """Does nothing if a run has that id already."""
        try:
            await self._database.transact(lambda db: db.execute(insert(tables.runs), _row(run)))
        except IntegrityError:
            return

    async def update(self, run: Run, **changes: Any) -> Run:
        run = run.model_copy(update=changes)
        statement = update(tables.runs).where(tables.runs.c.id == run.id).values(_row(run))
        await self._database.transact(lambda db: db.execute(statement))
        return run

    async def get(self, run_id: str) -> Run | None:
        return next(iter(await self._where(tables.runs.c.id == run_id)), None)

    async def on_issue(self, repository_id: int, number: int) -> list[Run]:
        columns = tables.runs.c
        return await self._where(columns.repository_id == repository_id, columns.number == number)

    async def all(self) -> list[Run]:
        return await self._where()

    async def _where(self, *conditions: Any) -> list[Run]:
        """Oldest first."""
        query = select(tables.runs.c.run).where(*conditions).order_by(tables.runs.c.position)
        rows = await self._database.transact(lambda db: db.scalars(query).all())
        return [Run.model_validate_json(row) for row in rows]


def _row(run: Run) -> dict[str, Any]:
    columns = run.model_dump(include={"id", "repository_id", "number", "finished"})
    return columns | {"run": run.model_dump_json()}
