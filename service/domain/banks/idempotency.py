"""Replays of a request that carries an Idempotency-Key."""

from collections.abc import Callable
from hashlib import sha256
from typing import Generic, TypeVar

import sqlalchemy as sa
from pydantic import BaseModel

from ogive.service.domain.banks.schemas import Bank
from ogive.service.domain.banks.tables import replies
from ogive.service.kit.errors import key_reused

Reply = TypeVar("Reply", bound=BaseModel)


# A digest begins with its operation's name. Released databases hold these older names, so none may
# change. A new operation needs no entry.
_WORDS = {
    "version": "NewVersion",
    "calibration": "CalibrationRequest",
    "comparison": "ComparisonRequest",
    "scoring_run": "ScoringRunRequest",
    "item_fit": "ItemFitRequest",
    "dif_run": "DifRequest",
    "version_comparison": "VersionComparisonRequest",
}


class Idempotent(Generic[Reply]):
    """One request to a bank, with the key that it came with, if any."""

    def __init__(
        self, operation: str, key: str | None, request: BaseModel, shape: type[Reply]
    ) -> None:
        self._key, self._shape = key, shape
        self._word, self._request = _WORDS.get(operation, operation), request

    def replay(self, connection: sa.Connection, bank: Bank) -> Reply | None:
        """The first reply, if this key has acted before."""
        query = replies.select().where(replies.c.bank == bank.uuid, replies.c.key == self._key)
        if self._key is None or (earlier := connection.execute(query).first()) is None:
            return None
        if earlier.request_digest != self._digest():
            raise key_reused()
        return self._shape.model_validate(earlier.reply)

    def once(self, connection: sa.Connection, bank: Bank, act: Callable[[], Reply]) -> Reply:
        """Act on a locked bank, unless this is a replay."""
        if earlier := self.replay(connection, bank):
            return earlier
        reply = act()
        if self._key is not None:
            row = {"bank": bank.uuid, "key": self._key, "request_digest": self._digest()}
            connection.execute(replies.insert(), {**row, "reply": reply.model_dump(mode="json")})
        return reply

    def _digest(self) -> str:
        sent = self._word + self._request.model_dump_json(exclude_defaults=True)
        return sha256(sent.encode()).hexdigest()
