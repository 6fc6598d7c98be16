"""The sittings that have begun, and the terms that their items are chosen on."""

import sqlalchemy as sa
from alembic import op

revision = "0011"
down_revision = "0010"


def upgrade() -> None:
    op.create_table(
        "terms",
        sa.Column("bank", sa.Text(), nullable=False),
        sa.Column("form_id", sa.Text(), nullable=False),
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("content", sa.JSON(), nullable=False),
        _on_a_form("fk_terms_bank_form_id"),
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
        _on_a_form("fk_starts_bank_form_id"),
        sa.PrimaryKeyConstraint("sitting", "form_id", "version", name="pk_starts"),
    )
    op.create_index("ix_starts_bank_form_id_begun_at", "starts", ["bank", "form_id", "begun_at"])


def _on_a_form(name: str) -> sa.ForeignKeyConstraint:
    return sa.ForeignKeyConstraint(
        ["bank", "form_id"], ["forms.bank", "forms.id"], name=name, ondelete="CASCADE"
    )
