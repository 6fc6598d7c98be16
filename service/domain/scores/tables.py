import sqlalchemy as sa

from ogive.service.domain.banks.tables import owning_bank
from ogive.service.kit.database import Document, SearchableDocument, Serial, Timestamp, metadata

# A ledger: each row supersedes the record's row before it. Numbers are handed out under the
# bank's lock, so within a bank they commit in order and make an exact cursor.
scores = sa.Table(
    "scores",
    metadata,
    sa.Column("number", Serial, primary_key=True),
    owning_bank(),
    # No foreign key: a last row, with nothing personal in it, tells of the record's deletion.
    sa.Column("record_number", Serial, nullable=False, index=True),
    sa.Column("current", sa.Boolean, nullable=False),
    sa.Column("reason", sa.Text, nullable=False),
    sa.Column("note", sa.Text),
    sa.Column("scoring_run_id", sa.Text),
    sa.Column("issued_at", Timestamp, nullable=False),
    # The record as it was when it was scored.
    sa.Column("record_id", sa.Text),
    sa.Column("revision", sa.Integer),
    sa.Column("examinee_id", sa.Text),
    sa.Column("taken_at", Timestamp),
    sa.Column("utc_offset", sa.Integer),
    sa.Column("form_id", sa.Text),
    sa.Column("attributes", SearchableDocument),
    sa.Column("score", Document),
    sa.Index(None, "bank", "current", "number"),
    sa.Index(None, "examinee_id", "bank", "current", "number"),
    sqlite_autoincrement=True,
)
