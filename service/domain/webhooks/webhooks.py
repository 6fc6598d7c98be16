"""Making, finding and changing webhooks."""

import secrets
from base64 import b64encode
from collections.abc import Sequence
from itertools import zip_longest
from typing import Any

import httpx
import sqlalchemy as sa
from pydantic_core import from_json

from ogive.service.domain.banks.schemas import Bank
from ogive.service.domain.banks.tables import banks
from ogive.service.domain.webhooks.schemas import Status, UndeliveredEvent, Webhook
from ogive.service.domain.webhooks.tables import deliveries, webhooks
from ogive.service.kit.database import Row, now
from ogive.service.kit.errors import NotFound
from ogive.service.kit.paging import Page, Paging


def _count(*, failed: bool) -> sa.ScalarSelect[int]:
    theirs = deliveries.c.webhook == webhooks.c.id, deliveries.c.failed == failed
    return sa.select(sa.func.count()).where(*theirs).scalar_subquery()


_SHOWN = sa.select(
    *webhooks.c["id", "url", "events", "status", "last_error", "created_at"],
    banks.c.id.label("bank_id"),
    _count(failed=False).label("pending"),
    _count(failed=True).label("failed"),
).outerjoin_from(webhooks, banks)


def new_secret() -> str:
    """Make a random signing secret, in the format of Standard Webhooks."""
    return "whsec_" + b64encode(secrets.token_bytes(32)).decode()


def add(connection: sa.Connection, url: str, **fields: Any) -> str:
    """Store an active webhook, and return its id. With no `bank`, it is the operator's."""
    webhook_id, moment = f"wh_{secrets.token_hex(8)}", now()
    row = {"id": webhook_id, "url": url, "status": "active", "failures": 0}
    connection.execute(webhooks.insert(), row | {"due_at": moment, "created_at": moment} | fields)
    return webhook_id


def find(connection: sa.Connection, bank: Bank | None, webhook_id: str) -> Webhook:
    """Read one of a bank's webhooks or, with no bank, one of the operator's."""
    wanted = webhooks.c.id == webhook_id, webhooks.c.bank == (bank.uuid if bank else None)
    if (row := connection.execute(_SHOWN.where(*wanted)).first()) is None:
        raise NotFound(
            f"There is no webhook {webhook_id!r} here. List the webhooks to find its id."
        )
    return _shown(row)


def secret_of(connection: sa.Connection, webhook_id: str) -> str | None:
    """The secret that a bank's webhook signs with now; None if it has been deleted."""
    query = sa.select(webhooks.c.secret).where(webhooks.c.id == webhook_id)
    secret: str | None = connection.scalar(query)
    return secret


def page(connection: sa.Connection, bank: Bank | None, paging: Paging) -> Page[Webhook]:
    """Read a page of a bank's webhooks or, with no bank, of all webhooks."""
    query = _SHOWN.where(webhooks.c.bank == bank.uuid) if bank else _SHOWN
    return paging.fetch(connection, query, webhooks.c.id, _shown)


def _shown(row: Row) -> Webhook:
    """Describe a webhook. The operator's address is cut to its host, as it can hold a secret."""
    url = httpx.URL(row.url)
    shown = row.url if row.bank_id else f"{url.scheme}://{url.netloc.decode()}"
    return Webhook(**{**row._mapping, "url": shown})


def update(connection: sa.Connection, webhook_id: str, **changes: Any) -> None:
    """Set columns of a webhook's row."""
    connection.execute(webhooks.update().where(webhooks.c.id == webhook_id).values(changes))


def delete(connection: sa.Connection, webhook_id: str) -> None:
    """Delete a webhook and its undelivered events."""
    connection.execute(webhooks.delete().where(webhooks.c.id == webhook_id))
    connection.execute(deliveries.delete().where(deliveries.c.webhook == webhook_id))


def undelivered(
    connection: sa.Connection, webhook_id: str, paging: Paging
) -> Page[UndeliveredEvent]:
    """Read a page of a webhook's events that are pending or have failed."""

    def event(row: Row) -> UndeliveredEvent:
        body = from_json(row.body)
        known = {"id": row.event_id, "attempts": row.attempts, "failed": row.failed}
        return UndeliveredEvent(type=body["type"], timestamp=body["timestamp"], **known)

    query = deliveries.select().where(deliveries.c.webhook == webhook_id)
    return paging.fetch(connection, query, deliveries.c.number, event)


def stop(connection: sa.Connection, webhook_id: str, status: Status) -> None:
    """Stop sending to a webhook, and mark its events as failed so that they wait for a replay."""
    update(connection, webhook_id, status=status)
    theirs = deliveries.update().where(deliveries.c.webhook == webhook_id)
    connection.execute(theirs.values(failed=True))


def restart(connection: sa.Connection, webhook_id: str, **changes: Any) -> int:
    """Make a webhook active and all its events due now, and return how many there are."""
    moment = now()
    update(connection, webhook_id, status="active", failures=0, due_at=moment, **changes)
    theirs = deliveries.update().where(deliveries.c.webhook == webhook_id)
    afresh = theirs.values(failed=False, attempts=0, due_at=moment, queued_at=moment)
    return connection.execute(afresh).rowcount


def operators(connection: sa.Connection) -> Sequence[Row]:
    """List the operator's webhooks, oldest first, with the removed ones at the end."""
    query = sa.select(*webhooks.c["id", "url", "status"]).where(webhooks.c.bank.is_(None))
    order = webhooks.c.status == "removed", webhooks.c.created_at
    return connection.execute(query.order_by(*order)).all()


def set_operators(connection: sa.Connection, urls: Sequence[str]) -> None:
    """Make these addresses the operator's webhooks.

    A new address takes over the events of one that is no longer listed.
    """
    stored = operators(connection)
    for row in stored:
        if row.url in urls and row.status == "removed":
            restart(connection, row.id)
    added = [url for url in dict.fromkeys(urls) if all(row.url != url for row in stored)]
    for url, old in zip_longest(added, [row for row in stored if row.url not in urls]):
        if old is None:
            add(connection, url)
        elif url is None:
            stop(connection, old.id, "removed")
        else:
            restart(connection, old.id, url=url)
