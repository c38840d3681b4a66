"""Totals over all runs: the money spent, and the metrics that outlive the runs themselves."""

from collections.abc import Collection, Mapping
from datetime import datetime

from sqlalchemy import delete, func, select

from bot.store import tables
from bot.store.database import Database

Figures = Mapping[tuple[str, str], float]
"""Metric values, by name and label."""


class Ledger:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def spent_since(self, since: datetime, only: Collection[str] = ()) -> dict[int, float]:
        """Return the dollars that the service's runs, finished or not, spent per repository id.

        If `only` has ids, no other run counts.
        """
        journal, runs = tables.journal, tables.runs
        query = (
            select(runs.c.repository_id, func.sum(journal.c.usd))
            .join_from(journal, runs, runs.c.id == journal.c.run_id)
            .where(journal.c.at >= since.timestamp(), journal.c.usd > 0)
            .group_by(runs.c.repository_id)
        )
        query = query.where(runs.c.id.in_(only)) if only else query
        rows = await self._database.transact(lambda db: db.execute(query).all())
        return {row[0]: row[1] for row in rows}

    async def add(self, figures: Figures) -> None:
        table = tables.figures
        insert = self._database.insert(table)
        upsert = insert.on_conflict_do_update(
            index_elements=["name", "label"], set_={"value": table.c.value + insert.excluded.value}
        )
        # In one order, so that two workers cannot each hold a row that the other waits for.
        rows = [{"name": n, "label": b, "value": v} for (n, b), v in sorted(figures.items())]
        await self._database.transact(lambda db: db.execute(upsert, rows))

    async def figures(self) -> Figures:
        everything = select(tables.figures)
        rows = await self._database.transact(lambda db: db.execute(everything).all(), retry=False)
        return {(name, label): value for name, label, value in rows}

    async def forget_loose_journals(self, before: datetime) -> None:
        """Delete old journals that have no run record, such as those of `fix` and `prove`."""
        journal = tables.journal
        loose = (
            select(journal.c.run_id)
            .where(journal.c.run_id.not_in(select(tables.runs.c.id)))
            .group_by(journal.c.run_id)
            .having(func.max(journal.c.at) < before.timestamp())
        )
        forget = delete(journal).where(journal.c.run_id.in_(loose))
        await self._database.transact(lambda db: db.execute(forget))
