"""Events wait here, written in the transaction of the change that they tell of."""

from collections.abc import Iterable
from typing import Any
from uuid import uuid4

import sqlalchemy as sa
from pydantic_core import to_json

from ogive.service.domain.banks.schemas import Bank
from ogive.service.domain.webhooks.tables import deliveries, webhooks
from ogive.service.kit.database import now
from ogive.service.settings import Settings

_LISTENERS = sa.select(*webhooks.c["id", "events", "status"]).where(
    (webhooks.c.bank == sa.bindparam("bank")) | webhooks.c.bank.is_(None),
    webhooks.c.status != "removed",
)


class Outbox:
    def __init__(self, settings: Settings) -> None:
        self._operator_listens = bool(settings.webhook_urls)

    def is_heard(self, bank: Bank) -> bool:
        """Tell, without a query, whether any webhook may want this bank's events."""
        return self._operator_listens or bank.webhook_count > 0

    def announce(self, connection: sa.Connection, bank: Bank, event: str, **data: Any) -> None:
        """Queue one event for the webhooks that want it."""
        if self.is_heard(bank):
            self.announce_all(connection, bank, [(event, data)])

    def announce_all(
        self, connection: sa.Connection, bank: Bank, events: Iterable[tuple[str, dict[str, Any]]]
    ) -> None:
        """Queue a copy of each event for each webhook that wants it.

        The copy for an address that has replied 410 starts as failed, and waits for a replay.
        """
        listeners = connection.execute(_LISTENERS, {"bank": bank.uuid}).all()
        moment, rows = now(), []
        for event, data in events:
            body = {"type": event, "timestamp": moment, "data": {"bank_id": bank.id, **data}}
            row = {
                "event_id": f"evt_{uuid4().hex}",
                "bank": bank.uuid,
                "record_number": data.get("record_number"),
                "examinee_id": data.get("examinee_id"),
                "attempts": 0,
                "due_at": moment,
                "queued_at": moment,
                "body": to_json(body).decode(),
            }
            rows += [
                row | {"webhook": webhook_id, "failed": status == "gone"}
                for webhook_id, wanted, status in listeners
                if wanted is None or event in wanted
            ]
        if rows:
            connection.execute(deliveries.insert(), rows)
