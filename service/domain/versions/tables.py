import sqlalchemy as sa

from ogive.service.domain.banks.tables import owning_bank
from ogive.service.kit.database import Document, Timestamp, metadata

versions = sa.Table(
    "versions",
    metadata,
    owning_bank(primary_key=True),
    sa.Column("version", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("scale", sa.Integer, nullable=False),
    sa.Column("model", sa.Text, nullable=False),
    sa.Column("population", Document, nullable=False),
    sa.Column("source", Document, nullable=False),
    sa.Column("created_at", Timestamp, nullable=False),
    sa.Column("activated_at", Timestamp),  # when it first came into force
    sa.Column("edition", sa.Integer),  # its first version
    # It is the one that its edition was last given, though the edition may be withdrawn.
    sa.Column("current", sa.Boolean, nullable=False, server_default=sa.false()),
    sa.Column("follows", sa.Integer),  # on an edition's first version: the edition active before
    sa.Column("parent", sa.Integer),  # the version that it corrects, or whose scale it stays on
    sa.Column("reporting", Document),
    sa.Column("excluded_items", Document, nullable=False),
    sa.Column("credited_items", Document, nullable=False),
    sa.Column("items", Document, nullable=False),
    sa.Column("curves", Document, nullable=False),
)
