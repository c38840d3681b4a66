"""The schema."""

from sqlalchemy import Column, Integer, MetaData, String, Table, Text

metadata = MetaData()

journal = Table(
    "journal",
    metadata,
    Column("run_id", String, primary_key=True),
    Column("seq", Integer, primary_key=True),
    # Text rather than JSONB, which would reorder keys and so break the model's signatures.
    Column("event", Text, nullable=False),
)
