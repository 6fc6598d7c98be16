"""Making, finding, locking and deleting banks."""

from functools import cache
from typing import Any
from uuid import uuid4

import sqlalchemy as sa

from ogive.service.domain.banks.schemas import Bank
from ogive.service.domain.banks.tables import banks
from ogive.service.kit.database import now
from ogive.service.kit.errors import Conflict, NotFound
from ogive.service.kit.leases import outlast_leases
from ogive.service.kit.paging import Page, Paging

_LEASED = {"active_version", "items_revision"}
_BY_ID = banks.select().where(banks.c.id == sa.bindparam("id"))
_BY_UUID = banks.select().where(banks.c.uuid == sa.bindparam("uuid"))
_UPDATE = banks.update().where(banks.c.uuid == sa.bindparam("which"))


@cache
def _locking(query: sa.Select[Any]) -> sa.Select[Any]:
    return query.with_for_update(key_share=True)


def create(connection: sa.Connection, bank_id: str, title: str | None) -> Bank:
    """Store an empty bank, and refuse an id that is taken."""
    empty = {"active_version": None, "items_revision": 0, "item_count": 0, "record_count": 0}
    row = {"uuid": uuid4().hex, "id": bank_id, "title": title, "created_at": now(), **empty}
    try:
        connection.execute(banks.insert(), row)
    except sa.exc.IntegrityError:
        raise Conflict(f"A bank with the id {bank_id!r} already exists.") from None
    return Bank.model_validate(row)


def find(connection: sa.Connection, bank_id: str, *, lock: bool = False) -> Bank:
    """Read a bank by its id. With `lock`, its other writers wait until the transaction ends."""
    return _one(connection, _BY_ID, {"id": bank_id}, lock, f"There is no bank {bank_id!r}.")


def get(connection: sa.Connection, uuid: str, *, lock: bool = False) -> Bank:
    """Read a bank by its UUID.

    Work that outlasts one transaction uses this, since a deleted bank's id can be used again.
    """
    return _one(connection, _BY_UUID, {"uuid": uuid}, lock, "The bank has been deleted.")


def _one(
    connection: sa.Connection, query: sa.Select[Any], key: dict[str, str], lock: bool, missing: str
) -> Bank:
    row = connection.execute(_locking(query) if lock else query, key).first()
    if row is None:
        raise NotFound(missing)
    return Bank(**row._mapping)


def update(connection: sa.Connection, bank: Bank, **changes: Any) -> None:
    """Change a locked bank, both its row and the object."""
    # A lease covers what scoring reads. A bank that never had an item cannot have been scored.
    if bank.items_revision and not _LEASED.isdisjoint(changes):
        outlast_leases(connection)
    connection.execute(_UPDATE, {"which": bank.uuid, **changes})
    for name, value in changes.items():
        setattr(bank, name, value)


def delete(connection: sa.Connection, bank: Bank, confirm: str | None) -> None:
    """Delete a bank and all that it holds. If it has records, `confirm` must be its id."""
    if bank.record_count and confirm != bank.id:
        raise Conflict(
            f"The bank holds {bank.record_count:,} records. To delete them with it, "
            "pass its id as ?confirm=."
        )
    connection.execute(banks.delete().where(banks.c.uuid == bank.uuid))
    outlast_leases(connection)


def page(connection: sa.Connection, ids: frozenset[str] | None, paging: Paging) -> Page[Bank]:
    """Read a page of the banks with these ids, or of all."""
    query = banks.select() if ids is None else banks.select().where(banks.c.id.in_(ids))
    paging = paging.searching(banks.c.id, banks.c.title).sorting(
        bank=sa.func.coalesce(banks.c.title, banks.c.id),
        items=banks.c.item_count,
        records=banks.c.record_count,
    )
    return paging.fetch(connection, query, banks.c.id, lambda row: Bank(**row._mapping))
