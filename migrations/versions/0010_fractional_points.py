"""An item may be worth a fraction of a point."""

import sqlalchemy as sa
from alembic import op

revision = "0010"
down_revision = "0009"


def upgrade() -> None:
    with op.batch_alter_table("items") as items:
        items.alter_column("max_score", type_=sa.Float(), existing_type=sa.Integer())
