"""Keys that expire, retries of the requests that made keys, and tunings of exposure."""

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    op.add_column("api_keys", sa.Column("expires_at", sa.DateTime(timezone=True)))
    op.create_table(
        "key_requests",
        sa.Column("retry_digest", sa.Text(), nullable=False),
        sa.Column("request_digest", sa.Text(), nullable=False),
        sa.Column("salt", sa.LargeBinary(), nullable=False),
        sa.Column("key_id", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["key_id"], ["api_keys.id"], name="fk_key_requests_key_id"),
        sa.PrimaryKeyConstraint("retry_digest", name="pk_key_requests"),
    )
    op.create_table(
        "tunings",
        sa.Column("bank", sa.Text(), nullable=False),
        sa.Column("version", sa.Integer(), nullable=False),
        sa.Column("form_id", sa.Text(), nullable=False),
        sa.Column("number", sa.Integer(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("pool", sa.JSON(), nullable=False),
        sa.Column("eligibility", sa.JSON(), nullable=False),
        sa.ForeignKeyConstraint(
            ["bank"], ["banks.uuid"], name="fk_tunings_bank", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("bank", "version", "form_id", "number", name="pk_tunings"),
    )
