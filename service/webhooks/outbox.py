"""Events wait here, written in the transaction of the change that they tell of."""

from typing import Any
from uuid import uuid4

import sqlalchemy as sa
from pydantic_core import to_json

from ogive.service.banks.schemas import Bank
from ogive.service.database import now
from ogive.service.settings import Settings
from ogive.service.webhooks.tables import deliveries


class Outbox:
    def __init__(self, settings: Settings) -> None:
        self._addresses = [str(url) for url in settings.webhook_urls]

    def announce(self, connection: sa.Connection, bank: Bank, event: str, **data: Any) -> None:
        moment = now()
        body = to_json({"type": event, "timestamp": moment, "data": {"bank_id": bank.id, **data}})
        row = {"event_id": uuid4().hex, "bank": bank.uuid, "attempts": 0, "due_at": moment}
        for address in self._addresses:
            connection.execute(
                deliveries.insert(), row | {"address": address, "body": body.decode()}
            )
