"""The schema."""

from sqlalchemy import BigInteger, Boolean, Column, Index, Integer, MetaData, String, Table, Text

metadata = MetaData()

runs = Table(
    "runs",
    metadata,
    Column("position", Integer, primary_key=True, autoincrement=True),
    Column("id", String, nullable=False, unique=True),
    Column("repository_id", BigInteger, nullable=False),
    Column("number", Integer, nullable=False),
    Column("finished", Boolean, nullable=False),
    Column("run", Text, nullable=False),
    Index("runs_by_issue", "repository_id", "number"),
)

journal = Table(
    "journal",
    metadata,
    Column("run_id", String, primary_key=True),
    Column("seq", Integer, primary_key=True),
    # Text rather than JSONB, which would reorder keys and so break the model's signatures.
    Column("event", Text, nullable=False),
)
