"""Replays of a request that carries an Idempotency-Key."""

from collections.abc import Callable
from hashlib import sha256
from typing import TypeVar

import sqlalchemy as sa
from pydantic import BaseModel

from ogive.service.banks.schemas import Bank
from ogive.service.banks.tables import replies
from ogive.service.errors import Invalid

Reply = TypeVar("Reply", bound=BaseModel)


def once(
    connection: sa.Connection,
    bank: Bank,
    key: str | None,
    request: BaseModel,
    shape: type[Reply],
    act: Callable[[], Reply],
) -> Reply:
    """Act on a locked bank, unless this key has acted before: then give its first reply."""
    if key is None:
        return act()
    sent = type(request).__name__ + request.model_dump_json(exclude_defaults=True)
    digest = sha256(sent.encode()).hexdigest()
    query = replies.select().where(replies.c.bank == bank.uuid, replies.c.key == key)
    if earlier := connection.execute(query).first():
        if earlier.request_digest != digest:
            message = "This key came with a different request before. Use a new one."
            raise Invalid.at("header.Idempotency-Key", "idempotency_key_reused", message)
        return shape.model_validate(earlier.reply)
    reply = act()
    row = {"bank": bank.uuid, "key": key, "request_digest": digest}
    connection.execute(replies.insert(), {**row, "reply": reply.model_dump(mode="json")})
    return reply
