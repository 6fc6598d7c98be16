import sqlalchemy as sa

from ogive.service.kit.database import Document, Timestamp, metadata

banks = sa.Table(
    "banks",
    metadata,
    # An id can be deleted and used again, so everything else refers to the UUID.
    sa.Column("uuid", sa.Text, primary_key=True),
    sa.Column("id", sa.Text, nullable=False, unique=True),
    sa.Column("title", sa.Text),
    sa.Column("active_version", sa.Integer),
    sa.Column("webhook_count", sa.Integer, nullable=False, server_default="0"),
    sa.Column("items_revision", sa.Integer, nullable=False),  # counts changes to forms too
    sa.Column("item_count", sa.Integer, nullable=False),
    sa.Column("record_count", sa.BigInteger, nullable=False),
    sa.Column("attribute_names", Document, nullable=False, server_default="[]"),
    sa.Column("reported_attributes", Document, nullable=False, server_default="[]"),
    sa.Column("created_at", Timestamp, nullable=False),
    sa.Column("restored_at", Timestamp),  # from an archive
)


def owning_bank(*, primary_key: bool = False) -> sa.Column[str]:
    """Make the `bank` column, by which a table's rows are deleted with their bank."""
    owner = sa.ForeignKey(banks.c.uuid, ondelete="CASCADE")
    return sa.Column("bank", sa.Text, owner, nullable=False, primary_key=primary_key)


items = sa.Table(
    "items",
    metadata,
    owning_bank(primary_key=True),
    # Stored responses name an item by its slot. A deleted item leaves its slot vacant.
    sa.Column("slot", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("id", sa.Text, nullable=False),
    sa.Column("domc", Document),
    sa.Column("status", sa.Text, nullable=False),
    sa.Column("domain", sa.Text),
    sa.Column("answer_keys", Document),
    sa.Column("marking", sa.Text, nullable=False, server_default="any"),
    sa.Column("option_ids", Document),
    sa.Column("max_score", sa.Float, nullable=False, server_default="1"),
    sa.Column("scores", Document),
    sa.Column("enemies", Document),
    sa.UniqueConstraint("bank", "id"),
)

replies = sa.Table(
    "idempotent_replies",
    metadata,
    owning_bank(primary_key=True),
    sa.Column("key", sa.Text, primary_key=True),
    sa.Column("request_digest", sa.Text, nullable=False),
    sa.Column("reply", Document, nullable=False),
)
