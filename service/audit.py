"""The log of administrative changes: which key did what, and when."""

from datetime import datetime
from typing import Any

import sqlalchemy as sa
from pydantic import Field

from ogive.service.database import Document, Paging, Serial, Timestamp, metadata, now
from ogive.service.schema import Page, Schema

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
)


class AuditEntry(Schema):
    number: int
    at: datetime
    key_id: str = Field(description="`admin` is the operator's key; `cli` is the command line.")
    action: str = Field(examples=["version.activated"])
    bank_id: str | None
    details: dict[str, Any]


def record(
    connection: sa.Connection, key_id: str, action: str, bank_id: str | None, **details: Any
) -> None:
    """Log a change in its own transaction. No detail may name an examinee: erasure skips this."""
    entry = {"key_id": key_id, "action": action, "bank_id": bank_id, "details": details}
    connection.execute(audit_log.insert(), {"at": now(), **entry})


def page(
    connection: sa.Connection, bank_ids: frozenset[str] | None, paging: Paging
) -> Page[AuditEntry]:
    query = audit_log.select()
    if bank_ids is not None:
        query = query.where(audit_log.c.bank_id.in_(bank_ids))
    return paging.fetch(
        connection, query, audit_log.c.number, lambda row: AuditEntry(**row._mapping)
    )
