"""The sittings that have begun, and the terms that their items are chosen on."""

import sqlalchemy as sa
from alembic import op

revision = "0010"
down_revision = "0008"


def upgrade() -> None:
    op.create_table(
        "terms",
        sa.Column("bank", sa.Text(), nullable=False),
        sa.Column("form_id", sa.Text(), nullable=False),
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("content", sa.JSON(), nullable=False),
        sa.ForeignKeyConstraint(["bank"], ["banks.uuid"], name="fk_terms_bank", ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("bank", "form_id", "digest", name="pk_terms"),
    )
    op.create_table(
        "starts",
        sa.Column("sitting", sa.Text(), nullable=False),
        sa.Column("form_id", sa.Text(), nullable=False),
        sa.Column("version", sa.Integer(), nullable=False),
        sa.Column("bank", sa.Text(), nullable=False),
        sa.Column("terms", sa.Text(), nullable=False),
        sa.Column("earlier", sa.JSON(), nullable=False),
        sa.Column("begun_at", sa.DateTime(timezone=True), nullable=False),
        sa.ForeignKeyConstraint(
            ["bank"], ["banks.uuid"], name="fk_starts_bank", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("sitting", "form_id", "version", name="pk_starts"),
    )
