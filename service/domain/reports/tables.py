import sqlalchemy as sa

from ogive.service.domain.banks.tables import owning_bank
from ogive.service.domain.records.tables import records
from ogive.service.kit.database import Serial, metadata

brandings = sa.Table(
    "brandings",
    metadata,
    owning_bank(primary_key=True),
    sa.Column("note", sa.Text),
    sa.Column("name_attribute", sa.Text),
    sa.Column("logo", sa.Text),
)

# What signs the links to one examinee's record. Without its row, no such link can be verified.
signers = sa.Table(
    "report_signers",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column(
        "record",
        Serial,
        sa.ForeignKey(records.c.number, ondelete="CASCADE"),
        nullable=False,
        index=True,
    ),
    sa.Column("examinee_id", sa.Text, index=True),
    sa.Column("secret", sa.LargeBinary, nullable=False),
)
