"""Records that wait for marks, and the key that sent each revision."""

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    for table in ("records", "record_revisions"):
        op.add_column(
            table, sa.Column("pending", sa.Boolean(), nullable=False, server_default=sa.false())
        )
        op.add_column(table, sa.Column("key_id", sa.Text()))
