"""Whose turn it is to be sent, and when to try again."""

import random
from datetime import datetime, timedelta
from typing import NamedTuple

import sqlalchemy as sa

from ogive.service.domain.webhooks import webhooks
from ogive.service.domain.webhooks.tables import deliveries
from ogive.service.domain.webhooks.tables import webhooks as addresses
from ogive.service.kit.database import Database, now

BATCH = 100
LONGEST_WAIT_SECONDS = 600
LONGEST_RETRY_AFTER_SECONDS = 6 * 3600
GIVE_UP_AFTER = timedelta(days=3)


class Delivery(NamedTuple):
    number: int
    event_id: str
    attempts: int
    body: str
    # The rest are its webhook's.
    bank: str | None
    url: str
    secret: str | None
    old_secret: str | None
    old_secret_until: datetime | None
    failures: int


class Failure(NamedTuple):
    error: str
    retry_after: float = 0
    is_gone: bool = False


_DELIVERY = (
    sa.select(*deliveries.c[Delivery._fields[:4]], *addresses.c[Delivery._fields[4:]])
    .join_from(deliveries, addresses, deliveries.c.webhook == addresses.c.id)
    .where(deliveries.c.number.in_(sa.bindparam("numbers", expanding=True)))
    .order_by(deliveries.c.number)
)


def _waiting(webhook_id: str | sa.Column[str]) -> sa.Select[int]:
    return sa.select(deliveries.c.number).where(
        deliveries.c.webhook == webhook_id,
        deliveries.c.failed == sa.false(),
        deliveries.c.due_at <= now(),
    )


def _due() -> tuple[sa.ColumnElement[bool], ...]:
    return addresses.c.status == "active", addresses.c.due_at <= now()


def due_webhooks(database: Database) -> list[str]:
    with database.read() as connection:
        query = sa.select(addresses.c.id).where(*_due(), _waiting(addresses.c.id).exists())
        return list(connection.scalars(query))


def claim(database: Database, webhook_id: str, seconds: float) -> list[int]:
    """Keep other workers off the address, and number its next events."""
    with database.write() as connection:
        free = addresses.update().where(addresses.c.id == webhook_id, *_due())
        if not connection.execute(free.values(due_at=_in(seconds))).rowcount:
            return []
        order = deliveries.c.due_at, deliveries.c.number
        return list(connection.scalars(_waiting(webhook_id).order_by(*order).limit(BATCH)))


def load(database: Database, numbers: list[int]) -> list[Delivery]:
    """At the last moment, so that nothing is sent that has been erased or redirected since."""
    with database.read() as connection:
        return list(map(Delivery._make, connection.execute(_DELIVERY, {"numbers": numbers})))


def settle(
    database: Database, webhook_id: str, sent: list[int], failed: tuple[Delivery, Failure] | None
) -> None:
    with database.write() as connection:
        recovered = {"failures": 0, "last_error": None} if sent else {}
        webhooks.update(connection, webhook_id, due_at=now(), **recovered)
        connection.execute(deliveries.delete().where(deliveries.c.number.in_(sent)))
        if failed:
            event, failure = failed
            _back_off(connection, webhook_id, event, failure, 0 if sent else event.failures)


def _back_off(
    connection: sa.Connection, webhook_id: str, event: Delivery, failure: Failure, failures: int
) -> None:
    """Only first attempts lengthen the address's wait, so one refused event delays no other."""
    same_address = addresses.c.id == webhook_id, addresses.c.url == event.url
    if not connection.execute(sa.select(addresses.c.id).where(*same_address)).first():
        return
    failures += event.attempts == 0
    asked = min(failure.retry_after, LONGEST_RETRY_AFTER_SECONDS)
    due_at = _in(max(_wait(failures), asked))
    webhooks.update(
        connection, webhook_id, failures=failures, last_error=failure.error, due_at=due_at
    )
    this = deliveries.update().where(deliveries.c.number == event.number)
    connection.execute(
        this.values(attempts=event.attempts + 1, due_at=_in(_wait(event.attempts + 1)))
    )
    if failure.is_gone:
        webhooks.stop(connection, webhook_id, "gone")
    # An address that takes most events has refused only this one.
    is_down = _wait(failures) >= LONGEST_WAIT_SECONDS
    expired = deliveries.update().where(deliveries.c.webhook == webhook_id) if is_down else this
    too_old = ~deliveries.c.failed, deliveries.c.queued_at < now() - GIVE_UP_AFTER
    connection.execute(expired.where(*too_old).values(failed=True))


def _wait(failures: int) -> float:
    """With jitter, so that retries do not all fall together."""
    return min(2.0 ** min(failures - 1, 20), LONGEST_WAIT_SECONDS) * random.uniform(1, 1.2)


def _in(seconds: float) -> datetime:
    return now() + timedelta(seconds=seconds)
