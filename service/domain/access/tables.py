import sqlalchemy as sa

from ogive.service.kit.database import Document, Serial, Timestamp, metadata

api_keys = sa.Table(
    "api_keys",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("digest", sa.Text, nullable=False, unique=True),
    sa.Column("name", sa.Text),
    sa.Column("scopes", Document, nullable=False),
    sa.Column("banks", Document),
    sa.Column("created_at", Timestamp, nullable=False),
    sa.Column("revoked_at", Timestamp),
    sa.Column("expires_at", Timestamp),
)

# The requests for a key that came with an Idempotency-Key.
key_requests = sa.Table(
    "key_requests",
    metadata,
    sa.Column("retry_digest", sa.Text, primary_key=True),
    sa.Column("request_digest", sa.Text, nullable=False),
    sa.Column("salt", sa.LargeBinary, nullable=False),
    sa.Column("key_id", sa.Text, sa.ForeignKey(api_keys.c.id), nullable=False),
)

# Banks are named by id and not by foreign key, so that an entry outlives its bank.
audit_log = sa.Table(
    "audit_log",
    metadata,
    sa.Column("number", Serial, primary_key=True),
    sa.Column("at", Timestamp, nullable=False),
    sa.Column("key_id", sa.Text, nullable=False),
    sa.Column("action", sa.Text, nullable=False),
    sa.Column("bank_id", sa.Text),
    sa.Column("details", Document, nullable=False),
    sa.Index(None, "bank_id", "number"),
    sa.Index(None, "bank_id", "action", "number"),
)

sessions = sa.Table(
    "console_sessions",
    metadata,
    sa.Column("digest", sa.Text, primary_key=True),
    sa.Column("key_id", sa.Text, nullable=False),  # no foreign key: the operator's key has no row
    sa.Column("seal", sa.Text, nullable=False),
    sa.Column("expires_at", Timestamp, nullable=False),
)
