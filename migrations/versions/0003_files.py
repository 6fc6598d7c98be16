"""Banks' attribute names, items' marking and options, and the order and times of responses."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.add_column(
        "banks", sa.Column("attribute_names", sa.JSON(), nullable=False, server_default="[]")
    )
    _fill_in_attribute_names()
    op.add_column("items", sa.Column("marking", sa.Text(), nullable=False, server_default="any"))
    op.add_column("items", sa.Column("option_ids", sa.JSON()))
    for table in ("records", "record_revisions"):
        op.add_column(table, sa.Column("positions", sa.LargeBinary()))
        op.add_column(table, sa.Column("durations", sa.LargeBinary()))


def _fill_in_attribute_names() -> None:
    """In the order of first use. Earlier revisions count, since their scores are still listed."""
    connection = op.get_bind()
    each = "json_each" if connection.dialect.name == "sqlite" else "jsonb_each"
    used = f"""
        SELECT bank, pair.key FROM (
            SELECT bank, number, attributes FROM records
            UNION ALL
            SELECT bank, number, record_revisions.attributes
            FROM record_revisions JOIN records ON record = number
        ) AS sent, {each}(sent.attributes) AS pair
        GROUP BY bank, pair.key ORDER BY min(number), pair.key
    """
    names: dict[str, list[str]] = {}
    for bank, name in connection.exec_driver_sql(used):
        names.setdefault(bank, []).append(name)
    banks = sa.table("banks", sa.column("uuid"), sa.column("attribute_names", sa.JSON))
    for bank, found in names.items():
        connection.execute(banks.update().where(banks.c.uuid == bank).values(attribute_names=found))
