"""The log of administrative changes: which key did what, and when."""

from typing import Any

import sqlalchemy as sa

from ogive.service.domain.access.caller import Caller
from ogive.service.domain.access.schemas import AuditEntry
from ogive.service.domain.access.tables import api_keys, audit_log
from ogive.service.kit.database import now
from ogive.service.kit.paging import Page, Paging


def record(
    connection: sa.Connection, key_id: str, action: str, bank_id: str | None, **details: Any
) -> None:
    """Log a change, in the transaction that makes it.

    No detail may name an examinee, because erasure leaves the log alone.
    """
    entry = {"key_id": key_id, "action": action, "bank_id": bank_id, "details": details}
    connection.execute(audit_log.insert(), {"at": now(), **entry})


def page(
    connection: sa.Connection, caller: Caller, bank_id: str | None, paging: Paging
) -> Page[AuditEntry]:
    """Read a page of the log. Keys are named only to a caller who may list them."""
    name = api_keys.c.name if caller.banks is None else sa.cast(sa.null(), sa.Text)
    query = _visible(caller, bank_id).add_columns(name.label("key_name"))
    query = query.outerjoin(api_keys, api_keys.c.id == audit_log.c.key_id)
    in_words = sa.func.replace(sa.func.replace(audit_log.c.action, ".", " "), "_", " ")
    searched = audit_log.c["action", "key_id", "bank_id", "details"]
    return paging.searching(in_words, name, *searched).fetch(
        connection, query, audit_log.c.number, lambda row: AuditEntry(**row._mapping)
    )


def _visible(caller: Caller, bank_id: str | None) -> sa.Select[Any]:
    query = audit_log.select()
    for kind in caller.hidden_kinds:
        query = query.where(~audit_log.c.action.startswith(f"{kind}.", autoescape=True))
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
