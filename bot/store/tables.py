"""The schema. A row is a JSON document, beside the few fields by which it is looked up.

A change here needs a script in migrations/versions.
"""

from typing import Any

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Date,
    Float,
    Index,
    Integer,
    MetaData,
    String,
    Table,
    Text,
)

metadata = MetaData()


def _documents(name: str, *columns: Column[Any] | Index) -> Table:
    return Table(
        name,
        metadata,
        Column("position", Integer, primary_key=True, autoincrement=True),
        Column("id", String, nullable=False, unique=True),
        Column("repository_id", BigInteger, nullable=False),
        *columns,
        Column("document", Text, nullable=False),
        sqlite_autoincrement=True,
    )


runs = _documents(
    "runs",
    Column("issue", Integer, nullable=False),
    Column("finished", Boolean, nullable=False),
    Column("stint", Integer, key="attempt", nullable=False),
    Column("noticed", Integer, key="announced_attempt", nullable=False),
    Column("repository", String, nullable=False),
    Column("job", String, nullable=False),
    Column("public_state", String, nullable=False),
    Column("day", Date, nullable=False),
    Column("cost_usd", Float, nullable=False),
    Column("words", Text, nullable=False),
    Index("runs_by_day", "day"),
    Index("runs_by_repository", "repository"),
    Index("runs_by_issue", "repository_id", "issue"),
    Index("runs_by_state", "finished"),
)

pulls = _documents(
    "pulls",
    Column("number", Integer, nullable=False),
    Column("issue", Integer, nullable=False),
    Column("head", String, nullable=False),
    Column("run", String, nullable=False),
    Column("state", String, nullable=False),
    Index("pulls_by_repository", "repository_id"),
    Index("pulls_by_run", "run", "state"),
    Index("pulls_by_issue", "repository_id", "issue"),
)

inbox = _documents(
    "inbox",
    Column("issue", Integer, nullable=False),
    Column("taken", Boolean, nullable=False),
    Index("inbox_by_issue", "repository_id", "issue"),
    Index("inbox_by_state", "taken"),
)

outbox = _documents("outbox")

notes = _documents(
    "notes",
    Column("forgotten", Boolean, nullable=False),
    Index("notes_by_repository", "repository_id"),
)

cache = Table(
    "cache",
    metadata,
    Column("key", String, primary_key=True),
    Column("used_at", Float, nullable=False),
    Column("size", Integer, nullable=False),
    Column("value", Text, nullable=False),
)

lasting_values = Table(
    "lasting_values",
    metadata,
    Column("key", String, primary_key=True),
    Column("size", Integer, nullable=False),
    Column("value", Text, nullable=False),
)

journal = Table(
    "journal",
    metadata,
    Column("run_id", String, primary_key=True),
    Column("seq", Integer, primary_key=True),
    Column("at", Float, nullable=False),
    Column("usd", Float, nullable=False),
    # Text rather than JSONB, which would reorder keys and so break the model's signatures.
    Column("event", Text, nullable=False),
    Index("journal_by_time", "at", "usd", "run_id"),
)

workers = Table(
    "workers",
    metadata,
    Column("id", String, primary_key=True),
    Column("seen_at", Float, nullable=False),
)

sessions = Table(
    "sessions",
    metadata,
    Column("id", String, primary_key=True),
    Column("expires_at", Float, nullable=False),
)

guesses = Table(
    "guesses",
    metadata,
    Column("client", String, primary_key=True),
    Column("wrong", Integer, nullable=False),
    Column("resets_at", Float, nullable=False),
    Column("known_until", Float, nullable=False),
)

figures = Table(
    "figures",
    metadata,
    Column("name", String, primary_key=True),
    Column("label", String, primary_key=True),
    Column("value", Float, nullable=False),
)
