import sqlalchemy as sa

from ogive.service.domain.banks.tables import owning_bank
from ogive.service.kit.database import Document, Serial, Timestamp, metadata

jobs = sa.Table(
    "jobs",
    metadata,
    sa.Column("number", Serial, primary_key=True),
    sa.Column("id", sa.Text, nullable=False, unique=True),
    owning_bank(),
    sa.Column("kind", sa.Text, nullable=False),
    sa.Column("status", sa.Text, nullable=False, index=True),
    sa.Column("progress", sa.Double, nullable=False),
    sa.Column("starts", sa.Integer, nullable=False, server_default="0"),  # since a handing back
    sa.Column("committed", sa.Boolean, nullable=False, server_default=sa.false()),  # past a cancel
    sa.Column("created_at", Timestamp, nullable=False),
    sa.Column("started_at", Timestamp),
    sa.Column("finished_at", Timestamp),
    sa.Column("request", Document, nullable=False),
    sa.Column("error", Document),
    sa.Column("result", Document),
    sa.Index(None, "bank", "kind", "number"),
)

# A row for each live worker. One that goes stale is how the others learn to take over its job.
heartbeats = sa.Table(
    "worker_heartbeats",
    metadata,
    sa.Column("worker_id", sa.Text, primary_key=True),
    sa.Column("beats", sa.BigInteger, nullable=False),
    sa.Column("working_at", Timestamp),  # of its last beat, once it has begun to take jobs
)
