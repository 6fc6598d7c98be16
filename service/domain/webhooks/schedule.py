"""Which events are sent next, and when those that failed are tried again."""

import random
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import NamedTuple

import sqlalchemy as sa

from ogive.service.domain.webhooks import webhooks
from ogive.service.domain.webhooks.tables import deliveries
from ogive.service.domain.webhooks.tables import webhooks as addresses
from ogive.service.kit.database import Database, now

BATCH = 100
DOWN_AFTER = 3  # new events in a row that an address has failed to take
LONGEST_WAIT_SECONDS = 600
LONGEST_RETRY_AFTER_SECONDS = 6 * 3600
GIVE_UP_AFTER = timedelta(days=3)


class OutgoingEvent(NamedTuple):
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


class Failure(NamedTuple):
    error: str
    retry_after: float = 0
    is_gone: bool = False


@dataclass
class Round:
    """What became of the events that an address was sent under one claim."""

    taken: list[int] = field(default_factory=list)
    failed: list[tuple[OutgoingEvent, Failure]] = field(default_factory=list)
    is_over: bool = False
    looks_down: bool = False

    def add(self, events: Sequence[OutgoingEvent], failures: Sequence[Failure | None]) -> None:
        """Note the outcomes of events that were sent together."""
        for event, failure in zip(events, failures, strict=True):
            if failure:
                self.failed.append((event, failure))
                self.is_over |= failure.is_gone or failure.retry_after > 0
            else:
                self.taken.append(event.number)
        if events and all(failures):
            # An event that has failed before may be at fault itself, so only new ones count.
            self.is_over, self.looks_down = True, any(event.attempts == 0 for event in events)


_DELIVERY = (
    sa.select(*deliveries.c[OutgoingEvent._fields[:4]], *addresses.c[OutgoingEvent._fields[4:]])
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
    """List the active webhooks that have an event due, and are neither claimed nor backing off."""
    with database.read() as connection:
        query = sa.select(addresses.c.id).where(*_due(), _waiting(addresses.c.id).exists())
        return list(connection.scalars(query))


def claim(database: Database, webhook_id: str, seconds: float) -> list[int]:
    """Keep other workers off the address, and list its next events, the oldest first.

    An address that has been failing is first sent its newest event, in case it only refuses a run
    of older ones.
    """
    with database.write() as connection:
        free = addresses.update().where(addresses.c.id == webhook_id, *_due())
        failures = connection.scalar(
            free.values(due_at=_in(seconds)).returning(addresses.c.failures)
        )
        if failures is None:
            return []
        waiting, order = _waiting(webhook_id), (deliveries.c.due_at, deliveries.c.number)
        newest = waiting.where(deliveries.c.attempts == 0).order_by(*map(sa.desc, order)).limit(1)
        first = connection.scalars(newest).all() if failures else ()
        oldest = connection.scalars(waiting.order_by(*order).limit(BATCH))
        return list(dict.fromkeys([*first, *oldest]))


def load(database: Database, numbers: list[int]) -> list[OutgoingEvent]:
    """Read events with their webhook's address and secrets.

    Call it just before sending, so that nothing is sent that has been erased or redirected.
    """
    with database.read() as connection:
        return list(map(OutgoingEvent._make, connection.execute(_DELIVERY, {"numbers": numbers})))


def settle(database: Database, webhook_id: str, outcome: Round) -> None:
    """Delete the events that were taken, put off those that failed, and let go of the address."""
    with database.write() as connection:
        recovered = {"failures": 0, "last_error": None} if outcome.taken else {}
        webhooks.update(connection, webhook_id, due_at=now(), **recovered)
        connection.execute(deliveries.delete().where(deliveries.c.number.in_(outcome.taken)))
        address = sa.select(*addresses.c["url", "failures"]).where(addresses.c.id == webhook_id)
        if outcome.failed and (row := connection.execute(address).first()):
            # What failed at an earlier address is not held against the one that replaced it.
            failed = [(event, failure) for event, failure in outcome.failed if event.url == row.url]
            if failed:
                _back_off(connection, webhook_id, failed, row.failures + outcome.looks_down)


def _back_off(
    connection: sa.Connection,
    webhook_id: str,
    failed: Sequence[tuple[OutgoingEvent, Failure]],
    failures: int,
) -> None:
    """Put off each failed event, and the whole address if it is down or has asked for a pause."""
    for event, _ in failed:
        attempts = event.attempts + 1
        this = deliveries.update().where(deliveries.c.number == event.number)
        connection.execute(this.values(attempts=attempts, due_at=_in(_wait(attempts))))
    wait = _wait(failures) if failures >= DOWN_AFTER else 0
    asked = min(max(failure.retry_after for _, failure in failed), LONGEST_RETRY_AFTER_SECONDS)
    due_at, last_error = _in(max(wait, asked)), failed[-1][1].error
    webhooks.update(connection, webhook_id, failures=failures, last_error=last_error, due_at=due_at)
    if any(failure.is_gone for _, failure in failed):
        webhooks.stop(connection, webhook_id, "gone")
    # An address that has long been down cannot get round to trying each of its events.
    expired = deliveries.update().where(
        deliveries.c.webhook == webhook_id
        if wait >= LONGEST_WAIT_SECONDS
        else deliveries.c.number.in_([event.number for event, _ in failed])
    )
    too_old = ~deliveries.c.failed, deliveries.c.queued_at < now() - GIVE_UP_AFTER
    connection.execute(expired.where(*too_old).values(failed=True))


def _wait(failures: int) -> float:
    """Give the seconds before a retry: doubled for each failure up to a limit, with jitter."""
    return min(2.0 ** min(failures - 1, 20), LONGEST_WAIT_SECONDS) * random.uniform(1, 1.2)


def _in(seconds: float) -> datetime:
    return now() + timedelta(seconds=seconds)
