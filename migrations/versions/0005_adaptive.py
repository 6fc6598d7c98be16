"""Adaptive forms, and enemy items."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.add_column("forms", sa.Column("adaptive", sa.JSON()))
    op.add_column("forms", sa.Column("secret", sa.LargeBinary()))
    op.add_column("items", sa.Column("enemies", sa.JSON()))
