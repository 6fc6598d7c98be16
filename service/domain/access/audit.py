"""The log of administrative changes: which key did what, and when."""

from typing import Any

import sqlalchemy as sa

from ogive.service.domain.access.caller import Caller
from ogive.service.domain.access.schemas import AuditEntry
from ogive.service.domain.access.tables import audit_log
from ogive.service.kit.database import Paging, now
from ogive.service.kit.schema import Page


def record(
    connection: sa.Connection, key_id: str, action: str, bank_id: str | None, **details: Any
) -> None:
    """Log a change in its own transaction. No detail may name an examinee: erasure skips this."""
    entry = {"key_id": key_id, "action": action, "bank_id": bank_id, "details": details}
    connection.execute(audit_log.insert(), {"at": now(), **entry})


def page(
    connection: sa.Connection, caller: Caller, bank_id: str | None, paging: Paging
) -> Page[AuditEntry]:
    query = visible(caller, bank_id)
    return paging.fetch(
        connection, query, audit_log.c.number, lambda row: AuditEntry(**row._mapping)
    )


def visible(caller: Caller, bank_id: str | None) -> sa.Select[Any]:
    query = audit_log.select()
    if bank_id is not None:
        query = query.where(audit_log.c.bank_id == bank_id)
    if caller.banks is not None:
        # An earlier bank with the same id was perhaps someone else's.
        deletion = audit_log.alias()
        is_earlier = sa.exists().where(
            deletion.c.bank_id == audit_log.c.bank_id,
            deletion.c.number >= audit_log.c.number,
            deletion.c.action == "bank.deleted",
        )
        query = query.where(audit_log.c.bank_id.in_(caller.banks), ~is_earlier)
    return query
