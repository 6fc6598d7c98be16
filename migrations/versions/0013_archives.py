"""When a bank was restored from an archive."""

import sqlalchemy as sa
from alembic import op

revision = "0013"
down_revision = "0012"


def upgrade() -> None:
    op.add_column("banks", sa.Column("restored_at", sa.DateTime(timezone=True)))
