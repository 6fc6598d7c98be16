"""Forms, partial credit, holds, times' offsets, and each version's parent and activation."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

TIMESTAMP = sa.DateTime(timezone=True)


def upgrade() -> None:
    op.create_table(
        "forms",
        sa.Column("bank", sa.Text(), nullable=False),
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("items", sa.JSON(), nullable=False),
        sa.Column("pretest", sa.JSON(), nullable=False),
        sa.ForeignKeyConstraint(["bank"], ["banks.uuid"], name="fk_forms_bank", ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("bank", "id", name="pk_forms"),
    )
    for table in ("records", "record_revisions", "scores"):
        op.add_column(table, sa.Column("form_id", sa.Text()))
        op.add_column(table, sa.Column("utc_offset", sa.Integer()))
    op.add_column(
        "records", sa.Column("held", sa.Boolean(), nullable=False, server_default=sa.false())
    )
    op.add_column("versions", sa.Column("parent", sa.Integer()))
    op.add_column("versions", sa.Column("activated_at", TIMESTAMP))
    op.add_column("items", sa.Column("max_score", sa.Integer(), nullable=False, server_default="1"))
    op.add_column("items", sa.Column("scores", sa.JSON()))
    _fill_in_versions()


def _fill_in_versions() -> None:
    """The audit log has every activation. It names banks by id, which can be used again."""
    banks = sa.table("banks", sa.column("uuid"), sa.column("id"), sa.column("created_at"))
    log = sa.table(
        "audit_log", *map(sa.column, ("at", "action", "bank_id")), sa.column("details", sa.JSON)
    )
    versions = sa.table(
        "versions",
        *map(sa.column, ("bank", "version", "parent", "activated_at")),
        sa.column("source", sa.JSON),
    )
    first_activation = sa.select(sa.func.min(log.c.at)).where(
        banks.c.uuid == versions.c.bank,
        log.c.bank_id == banks.c.id,
        log.c.at >= banks.c.created_at,
        log.c.action == "version.activated",
        log.c.details["version"].as_integer() == versions.c.version,
    )
    op.execute(
        versions.update().values(
            parent=versions.c.source["from_version"].as_integer(),
            activated_at=first_activation.scalar_subquery(),
        )
    )
