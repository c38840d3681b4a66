"""The first schema."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "1"
down_revision = None


def _column(name: str, kind: Any) -> sa.Column[Any]:
    return sa.Column(name, kind, nullable=False)


def _documents(name: str, **columns: Any) -> None:
    op.create_table(
        name,
        sa.Column("position", sa.Integer, primary_key=True, autoincrement=True),
        sa.Column("id", sa.String, nullable=False, unique=True),
        _column("repository_id", sa.BigInteger),
        *(_column(column, kind) for column, kind in columns.items()),
        _column("document", sa.Text),
        sqlite_autoincrement=True,
    )


def upgrade() -> None:
    _documents("runs", issue=sa.Integer, finished=sa.Boolean, stint=sa.Integer, noticed=sa.Integer)
    op.create_index("runs_by_issue", "runs", ["repository_id", "issue"])
    op.create_index("runs_by_state", "runs", ["finished"])
    _documents(
        "pulls", number=sa.Integer, issue=sa.Integer, head=sa.String, run=sa.String, state=sa.String
    )
    op.create_index("pulls_by_repository", "pulls", ["repository_id"])
    _documents("inbox", issue=sa.Integer, taken=sa.Boolean)
    op.create_index("inbox_by_issue", "inbox", ["repository_id", "issue"])
    _documents("notes", forgotten=sa.Boolean)
    op.create_index("notes_by_repository", "notes", ["repository_id"])
    op.create_table(
        "cache",
        sa.Column("key", sa.String, primary_key=True),
        _column("used_at", sa.Float),
        _column("size", sa.Integer),
        _column("value", sa.Text),
    )
    op.create_table(
        "journal",
        sa.Column("run_id", sa.String, primary_key=True),
        sa.Column("seq", sa.Integer, primary_key=True),
        _column("at", sa.Float),
        _column("usd", sa.Float),
        _column("event", sa.Text),
    )
    op.create_index("journal_by_time", "journal", ["at", "usd", "run_id"])
    op.create_table(
        "workers", sa.Column("id", sa.String, primary_key=True), _column("seen_at", sa.Float)
    )
    op.create_table(
        "figures",
        sa.Column("name", sa.String, primary_key=True),
        sa.Column("label", sa.String, primary_key=True),
        _column("value", sa.Float),
    )
