"""What keeps one bank's data and work apart from another's."""

import logging
import secrets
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
    _give_addresses_rows()
    op.add_column("worker_heartbeats", sa.Column("working_at", TIMESTAMP))
    op.add_column("jobs", sa.Column("starts", sa.Integer(), nullable=False, server_default="0"))
    op.add_column("jobs", _flag("committed"))
    _sort_waiting_jobs()


def _flag(name: str) -> sa.Column[bool]:
    return sa.Column(name, sa.Boolean(), nullable=False, server_default=sa.false())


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
            change = {"banks": others} if others else {"revoked_at": _now()}
            connection.execute(keys.update().where(keys.c.id == key_id).values(change))
            log.warning("%s outlived a bank, and no longer opens: %s", key_id, ", ".join(lost))


def _give_addresses_rows() -> None:
    """Events named the operator's address. They now name a webhook, whose address can change."""
    webhooks = op.create_table(
        "webhooks",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("bank", sa.Text()),
        sa.Column("url", sa.Text(), nullable=False),
        sa.Column("events", sa.JSON()),
        sa.Column("secret", sa.Text()),
        sa.Column("old_secret", sa.Text()),
        sa.Column("old_secret_until", TIMESTAMP),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("failures", sa.Integer(), nullable=False),
        sa.Column("last_error", sa.Text()),
        sa.Column("due_at", TIMESTAMP, nullable=False),
        sa.Column("created_at", TIMESTAMP, nullable=False),
        sa.ForeignKeyConstraint(
            ["bank"], ["banks.uuid"], name="fk_webhooks_bank", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name="pk_webhooks"),
    )
    op.create_index("ix_webhooks_bank", "webhooks", ["bank"])
    only = sa.text("bank IS NULL")
    op.create_index(
        "ix_webhooks_url",
        "webhooks",
        ["url"],
        unique=True,
        postgresql_where=only,
        sqlite_where=only,
    )
    count = sa.Column("webhook_count", sa.Integer(), nullable=False, server_default="0")
    op.add_column("banks", count)

    name = "webhook_deliveries"
    op.drop_index(f"ix_{name}_address_due_at_number", name)
    op.alter_column(name, "address", new_column_name="webhook")
    op.add_column(name, sa.Column("queued_at", TIMESTAMP))
    op.add_column(name, _flag("failed"))
    events, moment = sa.table(name, sa.column("webhook"), sa.column("queued_at", TIMESTAMP)), _now()
    for url in op.get_bind().scalars(sa.select(events.c.webhook).distinct()).all():
        # Nothing is sent there until the API starts and finds it, or its heir, in the settings.
        row = {"id": f"wh_{secrets.token_hex(8)}", "url": url, "status": "removed", "failures": 0}
        op.execute(webhooks.insert().values(**row, due_at=moment, created_at=moment))
        theirs = events.update().where(events.c.webhook == url)
        op.execute(theirs.values(webhook=row["id"], queued_at=moment))
    op.execute(sa.table(name, sa.column("failed", sa.Boolean)).update().values(failed=True))
    columns = ["webhook", "failed", "due_at", "number"]
    op.create_index(f"ix_{name}_{'_'.join(columns)}", name, columns)


def _sort_waiting_jobs() -> None:
    """DBOS takes a job from a queue in which banks take turns only if it names its bank."""
    connection = op.get_bind()
    schema = None if connection.dialect.name == "sqlite" else "dbos"
    if not sa.inspect(connection).has_table("workflow_status", schema):
        return
    names = "workflow_uuid", "status", "queue_name", "queue_partition_key"
    workflows = sa.table("workflow_status", *map(sa.column, names), schema=schema)
    jobs = sa.table("jobs", *map(sa.column, ("id", "bank", "kind")))
    job = jobs.c.id == workflows.c.workflow_uuid
    bank = sa.select(jobs.c.bank).where(job).scalar_subquery()
    is_run = sa.exists().where(job, jobs.c.kind == "scoring_run")
    op.execute(
        workflows.update()
        .where(workflows.c.status.in_(["ENQUEUED", "PENDING"]))
        .values(
            queue_name=sa.case((is_run, "scoring"), else_="jobs"),
            queue_partition_key=sa.func.coalesce(bank, "deleted"),
        )
    )


def _now() -> datetime:
    return datetime.now(UTC)
