import sqlalchemy as sa

from ogive.service.domain.banks.tables import owning_bank
from ogive.service.kit.database import Serial, Timestamp, metadata

deliveries = sa.Table(
    "webhook_deliveries",
    metadata,
    sa.Column("number", Serial, primary_key=True),
    sa.Column("event_id", sa.Text, nullable=False),
    sa.Column("address", sa.Text, nullable=False),
    owning_bank(),
    # Whom the event tells of, so that erasure can find it.
    sa.Column("record_number", Serial),
    sa.Column("examinee_id", sa.Text),
    sa.Column("attempts", sa.Integer, nullable=False),
    sa.Column("due_at", Timestamp, nullable=False),
    sa.Column("body", sa.Text, nullable=False),
    sa.Index(None, "address", "due_at", "number"),
    sqlite_autoincrement=True,
)
