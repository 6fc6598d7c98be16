import sqlalchemy as sa

from ogive.service.domain.banks.tables import owning_bank
from ogive.service.kit.database import Document, metadata

forms = sa.Table(
    "forms",
    metadata,
    owning_bank(primary_key=True),
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("items", Document, nullable=False),
    sa.Column("pretest", Document, nullable=False),
    sa.Column("adaptive", Document),
    sa.Column("secret", sa.LargeBinary),  # keys the draws from its pool, and is never sent
    sa.Column("drawn", Document),
    # Those that it has dropped. It is null unless its pretest items have changed.
    sa.Column("former_pretest", Document),
)
