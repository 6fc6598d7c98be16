"""The stored tunings of adaptive forms."""

import sqlalchemy as sa

from ogive.service.domain.banks.tables import owning_bank
from ogive.service.kit.database import Document, Timestamp, metadata

# Rows are only ever added, so that a sitting can be replayed under the one that it was given.
tunings = sa.Table(
    "tunings",
    metadata,
    owning_bank(primary_key=True),
    sa.Column("version", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("form_id", sa.Text, primary_key=True),
    sa.Column("number", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("created_at", Timestamp, nullable=False),
    sa.Column("pool", Document, nullable=False),
    sa.Column("eligibility", Document, nullable=False),
)
