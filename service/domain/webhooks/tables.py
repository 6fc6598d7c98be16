import sqlalchemy as sa

from ogive.service.domain.banks.tables import banks, owning_bank
from ogive.service.kit.database import Document, Serial, Timestamp, metadata

_OPERATORS = sa.text("bank IS NULL")

# One with no bank is the operator's: it hears of every bank, and its secret is a setting.
webhooks = sa.Table(
    "webhooks",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("bank", sa.Text, sa.ForeignKey(banks.c.uuid, ondelete="CASCADE"), index=True),
    sa.Column("url", sa.Text, nullable=False),
    sa.Column("events", Document),
    sa.Column("secret", sa.Text),
    sa.Column("old_secret", sa.Text),
    sa.Column("old_secret_until", Timestamp),
    sa.Column("status", sa.Text, nullable=False),
    sa.Column("failures", sa.Integer, nullable=False),  # of first attempts, since a success
    sa.Column("last_error", sa.Text),
    sa.Column("due_at", Timestamp, nullable=False),  # put off by a failure, or by a worker's claim
    sa.Column("created_at", Timestamp, nullable=False),
    sa.Index(None, "url", unique=True, postgresql_where=_OPERATORS, sqlite_where=_OPERATORS),
)

deliveries = sa.Table(
    "webhook_deliveries",
    metadata,
    sa.Column("number", Serial, primary_key=True),
    sa.Column("event_id", sa.Text, nullable=False),
    sa.Column("webhook", sa.Text, nullable=False),
    owning_bank(),
    # Whom the event tells of, so that erasure can find it.
    sa.Column("record_number", Serial),
    sa.Column("examinee_id", sa.Text),
    sa.Column("attempts", sa.Integer, nullable=False),
    sa.Column("due_at", Timestamp, nullable=False),
    sa.Column("queued_at", Timestamp),  # when it was written, or last replayed
    sa.Column("failed", sa.Boolean, nullable=False, server_default=sa.false()),
    sa.Column("body", sa.Text, nullable=False),
    sa.Index(None, "webhook", "failed", "due_at", "number"),
    sqlite_autoincrement=True,
)
