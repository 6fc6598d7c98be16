"""Events wait here, written in the transaction of the change that they tell of."""

from collections.abc import Iterable
from typing import Any
from uuid import uuid4

import sqlalchemy as sa
from pydantic_core import to_json

from ogive.service.domain.banks.schemas import Bank
from ogive.service.domain.webhooks.tables import deliveries
from ogive.service.kit.database import now
from ogive.service.settings import Settings


class Outbox:
    def __init__(self, settings: Settings) -> None:
        self._addresses = [str(url) for url in settings.webhook_urls]
        self.is_heard = bool(self._addresses)

    def announce(self, connection: sa.Connection, bank: Bank, event: str, **data: Any) -> None:
        self.announce_all(connection, bank, [(event, data)])

    def announce_all(
        self, connection: sa.Connection, bank: Bank, events: Iterable[tuple[str, dict[str, Any]]]
    ) -> None:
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
                "body": to_json(body).decode(),
            }
            rows += [row | {"address": address} for address in self._addresses]
        if rows:
            connection.execute(deliveries.insert(), rows)
