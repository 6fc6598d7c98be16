"""What keeps one bank's data and work apart from another's."""

import logging
from datetime import UTC, datetime

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"

TIMESTAMP = sa.DateTime(timezone=True)

log = logging.getLogger("ogive.migrations")


def upgrade() -> None:
    columns = ["bank_id", "action", "number"]
    op.create_index("ix_audit_log_bank_id_action_number", "audit_log", columns)
    _take_deleted_banks_off_keys()


def _take_deleted_banks_off_keys() -> None:
    keys = sa.table(
        "api_keys",
        *map(sa.column, ("id", "created_at")),
        sa.column("banks", sa.JSON),
        sa.column("revoked_at", TIMESTAMP),
    )
    audit = sa.table("audit_log", *map(sa.column, ("at", "action", "bank_id")))
    connection = op.get_bind()
    live = sa.select(keys.c.id, keys.c.banks).where(keys.c.revoked_at.is_(None))
    for key_id, named in connection.execute(live).all():
        since = audit.c.action == "bank.deleted", audit.c.at > keys.c.created_at
        deleted = sa.select(audit.c.bank_id).where(keys.c.id == key_id, *since)
        if lost := set(named or ()).intersection(connection.scalars(deleted)):
            others = [name for name in named if name not in lost]
            change = {"banks": others} if others else {"revoked_at": datetime.now(UTC)}
            connection.execute(keys.update().where(keys.c.id == key_id).values(change))
            log.warning("%s outlived a bank, and no longer opens: %s", key_id, ", ".join(lost))
