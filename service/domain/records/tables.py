from typing import Any

import sqlalchemy as sa

from ogive.service.domain.banks.tables import owning_bank
from ogive.service.kit.database import SearchableDocument, Serial, Timestamp, metadata


def _revision_columns() -> list[sa.Column[Any]]:
    return [
        sa.Column("revision", sa.Integer, nullable=False),
        sa.Column("examinee_id", sa.Text),
        sa.Column("taken_at", Timestamp),
        sa.Column("utc_offset", sa.Integer),  # of taken_at as it was sent, in seconds
        sa.Column("form_id", sa.Text),
        sa.Column("attributes", SearchableDocument),
        sa.Column("pinned_version", sa.Integer),  # that it was given under, where that is known
        sa.Column("upload", Serial),  # that it came in
        sa.Column("key_id", sa.Text),  # that sent it; null if it was stored before 0.3.0
        sa.Column("pending", sa.Boolean, nullable=False, server_default=sa.false()),  # any response
        sa.Column("format", sa.SmallInteger, nullable=False),  # of the next four; see packing.py
        sa.Column("responses", sa.LargeBinary, nullable=False),
        sa.Column("answers", sa.Text),
        sa.Column("positions", sa.LargeBinary),
        sa.Column("durations", sa.LargeBinary),
        sa.Column("stored_at", Timestamp, nullable=False),
    ]


records = sa.Table(
    "records",
    metadata,
    sa.Column("number", Serial, primary_key=True),
    owning_bank(),
    sa.Column("id", sa.Text, nullable=False),
    sa.Column("voided", sa.Boolean, nullable=False, server_default=sa.false()),
    # These two sum up its rows in `holds`.
    sa.Column("held", sa.Boolean, nullable=False, server_default=sa.false()),
    sa.Column("hold_reason", sa.Text),
    *_revision_columns(),
    sa.UniqueConstraint("bank", "id"),
    sa.Index(None, "bank", "number"),
    sa.Index(None, "examinee_id", "bank", "number"),
    sqlite_autoincrement=True,
)

# What a record held before it was replaced, or given a mark.
revisions = sa.Table(
    "record_revisions",
    metadata,
    sa.Column("record", Serial, sa.ForeignKey(records.c.number, ondelete="CASCADE")),
    *_revision_columns(),
    sa.PrimaryKeyConstraint("record", "revision"),
    sa.Index(None, "examinee_id"),
)

# A released hold stays, so that a retry of the request that placed it does not place it again.
holds = sa.Table(
    "record_holds",
    metadata,
    sa.Column("record", Serial, sa.ForeignKey(records.c.number, ondelete="CASCADE")),
    sa.Column("reason", sa.Text),  # empty if none was given
    sa.Column("placed_at", Timestamp, nullable=False),
    sa.Column("released_at", Timestamp),
    sa.Column("upload", Serial),  # that placed it
    sa.PrimaryKeyConstraint("record", "reason"),
)

uploads = sa.Table(
    "uploads",
    metadata,
    sa.Column("number", Serial, primary_key=True),
    sa.Column("id", sa.Text, nullable=False, unique=True),
    owning_bank(),
    sa.Column("key_id", sa.Text, nullable=False),
    sa.Column("form_id", sa.Text),
    sa.Column("created", sa.Integer, nullable=False),
    sa.Column("replaced", sa.Integer, nullable=False),
    sa.Column("stored_at", Timestamp, nullable=False),
    sa.Column("undone_at", Timestamp),
    sa.Index(None, "bank", "number"),
    sqlite_autoincrement=True,
)
