"""Delivering one address's events, at least once each, with Standard Webhooks signatures."""

import logging
import threading
import time
from collections.abc import Sequence
from datetime import timedelta
from typing import NamedTuple

import httpx
import sqlalchemy as sa
from standardwebhooks import Webhook

from ogive.service.domain.webhooks.tables import deliveries
from ogive.service.kit.database import Database, now
from ogive.service.kit.database_errors import Outage
from ogive.service.settings import Settings

BATCH = 100
IDLE_SECONDS = 0.2
TIMEOUT_SECONDS = 10
CLAIM_SECONDS = 2 * TIMEOUT_SECONDS  # how long a dead worker's batch waits for another
LONGEST_WAIT_SECONDS = 600

log = logging.getLogger(__name__)


class Delivery(NamedTuple):
    number: int
    event_id: str
    attempts: int
    body: str


def start_couriers(settings: Settings, database: Database, stopping: threading.Event) -> None:
    """A thread for each address, so that neither a fit nor a slow receiver holds up the rest."""
    for address in settings.webhook_urls:
        assert settings.webhook_secret is not None
        courier = Courier(database, str(address), settings.webhook_secret.get_secret_value())
        threading.Thread(target=courier.run, args=(stopping,), daemon=True).start()


class Courier:
    def __init__(self, database: Database, address: str, secret: str) -> None:
        self._database = database
        self._address = address
        self._signer = Webhook(secret)
        self._client = httpx.Client(timeout=TIMEOUT_SECONDS)

    def run(self, stopping: threading.Event) -> None:
        while not stopping.is_set():
            try:
                if not self.deliver_batch():
                    stopping.wait(IDLE_SECONDS)
            except Exception as error:
                if not isinstance(error, Outage):
                    log.exception("delivering webhooks failed")
                stopping.wait(1)

    def deliver_batch(self) -> bool:
        """Send events until one fails, and say whether to go straight on."""
        claimed = self._claim()
        deadline, sent, failed = time.monotonic() + CLAIM_SECONDS - TIMEOUT_SECONDS, [], None
        for row in claimed:
            if time.monotonic() > deadline:
                break
            if not self._send(row):
                failed = row
                break
            sent.append(row.number)
        if claimed:
            self._settle([row.number for row in claimed], sent, failed)
        return bool(claimed) and failed is None

    def _claim(self) -> Sequence[Delivery]:
        due = sa.select(*deliveries.c[Delivery._fields]).where(
            deliveries.c.address == self._address, deliveries.c.due_at <= now()
        )
        with self._database.read() as connection:  # an idle courier takes no lock
            if connection.execute(due.limit(1)).first() is None:
                return ()
        due = due.order_by(deliveries.c.due_at, deliveries.c.number).limit(BATCH)
        with self._database.write() as connection:
            rows = list(
                map(Delivery._make, connection.execute(due.with_for_update(skip_locked=True)))
            )
            _put_off(connection, [row.number for row in rows], CLAIM_SECONDS)
        return rows

    def _send(self, row: Delivery) -> bool:
        moment = now()
        headers = {
            "content-type": "application/json",
            "webhook-id": row.event_id,
            "webhook-timestamp": str(int(moment.timestamp())),
            "webhook-signature": self._signer.sign(row.event_id, moment, row.body),
        }
        try:
            reply = self._client.post(self._address, content=row.body, headers=headers)
            if reply.is_success:
                return True
            failure = f"status {reply.status_code}"
        except httpx.HTTPError as error:
            failure = type(error).__name__
        # The host alone, since the rest of an address may be a secret.
        log.warning(
            "webhook %s to %s failed: %s", row.event_id, httpx.URL(self._address).host, failure
        )
        return False

    def _settle(self, claimed: list[int], sent: list[int], failed: Delivery | None) -> None:
        with self._database.write() as connection:
            connection.execute(deliveries.delete().where(deliveries.c.number.in_(sent)))
            _put_off(connection, claimed, 0)
            if failed is not None:
                wait = min(2 ** min(failed.attempts, 20), LONGEST_WAIT_SECONDS)
                _put_off(connection, [failed.number], wait, attempts=failed.attempts + 1)


def _put_off(connection: sa.Connection, numbers: list[int], seconds: float, **also: int) -> None:
    update = deliveries.update().where(deliveries.c.number.in_(numbers))
    connection.execute(update, {"due_at": now() + timedelta(seconds=seconds), **also})
