"""Add the table of lasting values, and fill it from the cache, where they used to be."""

import sqlalchemy as sa
from alembic import op

revision = "3"
down_revision = "2"

_CHECKSUM = f"sha256:{'_' * 64}\n"
_TEST_RESULTS = ('{"tests":%', "too slow")
"""The only values that may be lost. Keys are stored as digests, so they cannot be told by key."""


def upgrade() -> None:
    lasting = op.create_table(
        "lasting_values",
        sa.Column("key", sa.String, primary_key=True),
        sa.Column("size", sa.Integer, nullable=False),
        sa.Column("value", sa.Text, nullable=False),
    )
    cache = sa.table("cache", sa.column("key"), sa.column("size"), sa.column("value", sa.Text))
    patterns = [start + value for start in ("", _CHECKSUM) for value in _TEST_RESULTS]
    rows = sa.select(cache).where(*(cache.c.value.not_like(each) for each in patterns))
    op.execute(lasting.insert().from_select(["key", "size", "value"], rows))
