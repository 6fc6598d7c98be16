"""Drawn forms, and the pretest items that a form has had."""

import sqlalchemy as sa
from alembic import op

revision = "0012"
down_revision = "0011"


def upgrade() -> None:
    op.add_column("forms", sa.Column("drawn", sa.JSON()))
    op.add_column("forms", sa.Column("former_pretest", sa.JSON()))
    op.add_column("starts", sa.Column("drawn", sa.JSON()))
