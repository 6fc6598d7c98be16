"""The first format."""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects import postgresql

revision = "0001"
down_revision = None

JSONB = sa.JSON().with_variant(postgresql.JSONB(), "postgresql")
SERIAL = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
TIMESTAMP = sa.DateTime(timezone=True)


def upgrade() -> None:
    op.create_table(
        "api_keys",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=True),
        sa.Column("scopes", sa.JSON(), nullable=False),
        sa.Column("banks", sa.JSON(), nullable=True),
        sa.Column("created_at", TIMESTAMP, nullable=False),
        sa.Column("revoked_at", TIMESTAMP, nullable=True),
        sa.PrimaryKeyConstraint("id", name="pk_api_keys"),
        sa.UniqueConstraint("digest", name="uq_api_keys_digest"),
    )
    op.create_table(
        "audit_log",
        sa.Column("number", SERIAL, nullable=False),
        sa.Column("at", TIMESTAMP, nullable=False),
        sa.Column("key_id", sa.Text(), nullable=False),
        sa.Column("action", sa.Text(), nullable=False),
        sa.Column("bank_id", sa.Text(), nullable=True),
        sa.Column("details", sa.JSON(), nullable=False),
        sa.PrimaryKeyConstraint("number", name="pk_audit_log"),
    )
    op.create_index("ix_audit_log_bank_id_number", "audit_log", ["bank_id", "number"], unique=False)
    op.create_table(
        "banks",
        sa.Column("uuid", sa.Text(), nullable=False),
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("title", sa.Text(), nullable=True),
        sa.Column("active_version", sa.Integer(), nullable=True),
        sa.Column("items_revision", sa.Integer(), nullable=False),
        sa.Column("item_count", sa.Integer(), nullable=False),
        sa.Column("record_count", sa.BigInteger(), nullable=False),
        sa.Column("created_at", TIMESTAMP, nullable=False),
        sa.PrimaryKeyConstraint("uuid", name="pk_banks"),
        sa.UniqueConstraint("id", name="uq_banks_id"),
    )
    op.create_table(
        "worker_heartbeats",
        sa.Column("worker_id", sa.Text(), nullable=False),
        sa.Column("beats", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("worker_id", name="pk_worker_heartbeats"),
    )
    op.create_table(
        "idempotent_replies",
        sa.Column("bank", sa.Text(), nullable=False),
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("request_digest", sa.Text(), nullable=False),
        sa.Column("reply", sa.JSON(), nullable=False),
        sa.ForeignKeyConstraint(
            ["bank"], ["banks.uuid"], name="fk_idempotent_replies_bank", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("bank", "key", name="pk_idempotent_replies"),
    )
    op.create_table(
        "items",
        sa.Column("bank", sa.Text(), nullable=False),
        sa.Column("slot", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("domc", sa.JSON(), nullable=True),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("domain", sa.Text(), nullable=True),
        sa.Column("answer_keys", sa.JSON(), nullable=True),
        sa.ForeignKeyConstraint(["bank"], ["banks.uuid"], name="fk_items_bank", ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("bank", "slot", name="pk_items"),
        sa.UniqueConstraint("bank", "id", name="uq_items_bank_id"),
    )
    op.create_table(
        "jobs",
        sa.Column("number", SERIAL, nullable=False),
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("bank", sa.Text(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("progress", sa.Double(), nullable=False),
        sa.Column("created_at", TIMESTAMP, nullable=False),
        sa.Column("started_at", TIMESTAMP, nullable=True),
        sa.Column("finished_at", TIMESTAMP, nullable=True),
        sa.Column("request", sa.JSON(), nullable=False),
        sa.Column("error", sa.JSON(), nullable=True),
        sa.Column("result", sa.JSON(), nullable=True),
        sa.ForeignKeyConstraint(["bank"], ["banks.uuid"], name="fk_jobs_bank", ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("number", name="pk_jobs"),
        sa.UniqueConstraint("id", name="uq_jobs_id"),
    )
    op.create_index("ix_jobs_bank_kind_number", "jobs", ["bank", "kind", "number"], unique=False)
    op.create_index("ix_jobs_status", "jobs", ["status"], unique=False)
    op.create_table(
        "records",
        sa.Column("number", SERIAL, nullable=False),
        sa.Column("bank", sa.Text(), nullable=False),
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("voided", sa.Boolean(), server_default=sa.false(), nullable=False),
        sa.Column("revision", sa.Integer(), nullable=False),
        sa.Column("examinee_id", sa.Text(), nullable=True),
        sa.Column("taken_at", TIMESTAMP, nullable=True),
        sa.Column("attributes", JSONB, nullable=True),
        sa.Column("pinned_version", sa.Integer(), nullable=True),
        sa.Column("format", sa.SmallInteger(), nullable=False),
        sa.Column("responses", sa.LargeBinary(), nullable=False),
        sa.Column("answers", sa.Text(), nullable=True),
        sa.Column("stored_at", TIMESTAMP, nullable=False),
        sa.ForeignKeyConstraint(
            ["bank"], ["banks.uuid"], name="fk_records_bank", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("number", name="pk_records"),
        sa.UniqueConstraint("bank", "id", name="uq_records_bank_id"),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_records_bank_number", "records", ["bank", "number"], unique=False)
    op.create_index(
        "ix_records_examinee_id_bank_number",
        "records",
        ["examinee_id", "bank", "number"],
        unique=False,
    )
    op.create_table(
        "scores",
        sa.Column("number", SERIAL, nullable=False),
        sa.Column("bank", sa.Text(), nullable=False),
        sa.Column("record_number", SERIAL, nullable=False),
        sa.Column("current", sa.Boolean(), nullable=False),
        sa.Column("reason", sa.Text(), nullable=False),
        sa.Column("note", sa.Text(), nullable=True),
        sa.Column("scoring_run_id", sa.Text(), nullable=True),
        sa.Column("issued_at", TIMESTAMP, nullable=False),
        sa.Column("record_id", sa.Text(), nullable=True),
        sa.Column("revision", sa.Integer(), nullable=True),
        sa.Column("examinee_id", sa.Text(), nullable=True),
        sa.Column("taken_at", TIMESTAMP, nullable=True),
        sa.Column("attributes", JSONB, nullable=True),
        sa.Column("score", sa.JSON(), nullable=True),
        sa.ForeignKeyConstraint(
            ["bank"], ["banks.uuid"], name="fk_scores_bank", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("number", name="pk_scores"),
        sqlite_autoincrement=True,
    )
    op.create_index(
        "ix_scores_bank_current_number", "scores", ["bank", "current", "number"], unique=False
    )
    op.create_index(
        "ix_scores_examinee_id_bank_current_number",
        "scores",
        ["examinee_id", "bank", "current", "number"],
        unique=False,
    )
    op.create_index("ix_scores_record_number", "scores", ["record_number"], unique=False)
    op.create_table(
        "versions",
        sa.Column("bank", sa.Text(), nullable=False),
        sa.Column("version", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("scale", sa.Integer(), nullable=False),
        sa.Column("model", sa.Text(), nullable=False),
        sa.Column("population", sa.JSON(), nullable=False),
        sa.Column("source", sa.JSON(), nullable=False),
        sa.Column("created_at", TIMESTAMP, nullable=False),
        sa.Column("reporting", sa.JSON(), nullable=True),
        sa.Column("excluded_items", sa.JSON(), nullable=False),
        sa.Column("credited_items", sa.JSON(), nullable=False),
        sa.Column("items", sa.JSON(), nullable=False),
        sa.Column("curves", sa.JSON(), nullable=False),
        sa.ForeignKeyConstraint(
            ["bank"], ["banks.uuid"], name="fk_versions_bank", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("bank", "version", name="pk_versions"),
    )
    op.create_table(
        "webhook_deliveries",
        sa.Column("number", SERIAL, nullable=False),
        sa.Column("event_id", sa.Text(), nullable=False),
        sa.Column("address", sa.Text(), nullable=False),
        sa.Column("bank", sa.Text(), nullable=False),
        sa.Column("record_number", SERIAL, nullable=True),
        sa.Column("examinee_id", sa.Text(), nullable=True),
        sa.Column("attempts", sa.Integer(), nullable=False),
        sa.Column("due_at", TIMESTAMP, nullable=False),
        sa.Column("body", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["bank"], ["banks.uuid"], name="fk_webhook_deliveries_bank", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("number", name="pk_webhook_deliveries"),
        sqlite_autoincrement=True,
    )
    op.create_index(
        "ix_webhook_deliveries_address_due_at_number",
        "webhook_deliveries",
        ["address", "due_at", "number"],
        unique=False,
    )
    op.create_table(
        "record_revisions",
        sa.Column("record", SERIAL, nullable=False),
        sa.Column("revision", sa.Integer(), nullable=False),
        sa.Column("examinee_id", sa.Text(), nullable=True),
        sa.Column("taken_at", TIMESTAMP, nullable=True),
        sa.Column("attributes", JSONB, nullable=True),
        sa.Column("pinned_version", sa.Integer(), nullable=True),
        sa.Column("format", sa.SmallInteger(), nullable=False),
        sa.Column("responses", sa.LargeBinary(), nullable=False),
        sa.Column("answers", sa.Text(), nullable=True),
        sa.Column("stored_at", TIMESTAMP, nullable=False),
        sa.ForeignKeyConstraint(
            ["record"], ["records.number"], name="fk_record_revisions_record", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("record", "revision", name="pk_record_revisions"),
    )
    op.create_index(
        "ix_record_revisions_examinee_id", "record_revisions", ["examinee_id"], unique=False
    )
