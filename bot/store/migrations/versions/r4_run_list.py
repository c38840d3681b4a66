"""Add the columns by which runs are listed, and the operator's sessions and guesses."""

import json
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "4"
down_revision = "3"

_BATCH = 2_000
_COLUMNS: dict[str, tuple[Any, str]] = {
    "repository": (sa.String, ""),
    "job": (sa.String, ""),
    "public_state": (sa.String, ""),
    "day": (sa.Date, "1970-01-01"),
    "cost_usd": (sa.Float, "0"),
    "words": (sa.Text, ""),
}


def upgrade() -> None:
    for name, (kind, default) in _COLUMNS.items():
        op.add_column("runs", sa.Column(name, kind, nullable=False, server_default=default))
    _fill()
    op.create_index("runs_by_day", "runs", ["day"])
    op.create_index("runs_by_repository", "runs", ["repository"])
    op.create_index("pulls_by_run", "pulls", ["run", "state"])
    op.create_table(
        "sessions",
        sa.Column("id", sa.String, primary_key=True),
        sa.Column("expires_at", sa.Float, nullable=False),
    )
    op.create_table(
        "guesses",
        sa.Column("client", sa.String, primary_key=True),
        sa.Column("wrong", sa.Integer, nullable=False),
        sa.Column("resets_at", sa.Float, nullable=False),
        sa.Column("known_until", sa.Float, nullable=False),
    )


def _fill() -> None:
    added = (sa.column(name, kind) for name, (kind, _) in _COLUMNS.items())
    runs = sa.table("runs", sa.column("position"), sa.column("document"), *added)
    batch = sa.select(runs.c.position, runs.c.document).order_by("position").limit(_BATCH)
    write = runs.update().where(runs.c.position == sa.bindparam("row"))
    db, last = op.get_bind(), 0
    while rows := db.execute(batch.where(runs.c.position > last)).all():
        values = []
        for row, text in rows:
            # One damaged run must not prevent the upgrade.
            with suppress(ValueError, KeyError, TypeError, AttributeError):
                values.append({"row": row, **_values(json.loads(text))})
        if values:
            db.execute(write, values)
        last = rows[-1].position


def _values(run: dict[str, Any]) -> dict[str, Any]:
    numbers = [f"{run['repository']}#{n}" for n in (run["issue"], run.get("pull")) if n]
    words = " ".join([run.get("title", ""), *numbers, run["id"]])
    return {
        "repository": run["repository"],
        "job": run.get("purpose", "issue"),
        "public_state": (run.get("outcome") or "failed") if run.get("finished") else "unfinished",
        "day": datetime.fromisoformat(run["created_at"]).astimezone(UTC).date(),
        "cost_usd": run.get("cost_usd", 0),
        "words": words.replace("\0", " ").casefold(),
    }
