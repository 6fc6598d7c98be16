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


def replay(
    connection: sa.Connection, bank: Bank, key: str | None, request: BaseModel, shape: type[Reply]
) -> Reply | None:
    """The first reply, if this key has acted before."""
    query = replies.select().where(replies.c.bank == bank.uuid, replies.c.key == key)
    if key is None or (earlier := connection.execute(query).first()) is None:
        return None
    if earlier.request_digest != _digest(request):
        message = "This key came with a different request before. Use a new one."
        raise Invalid.at("header.Idempotency-Key", "idempotency_key_reused", message)
    return shape.model_validate(earlier.reply)


def once(
    connection: sa.Connection,
    bank: Bank,
    key: str | None,
    request: BaseModel,
    shape: type[Reply],
    act: Callable[[], Reply],
) -> Reply:
    """Act on a locked bank, unless this is a replay."""
    if earlier := replay(connection, bank, key, request, shape):
        return earlier
    reply = act()
    if key is not None:
        row = {"bank": bank.uuid, "key": key, "request_digest": _digest(request)}
        connection.execute(replies.insert(), {**row, "reply": reply.model_dump(mode="json")})
    return reply


def _digest(request: BaseModel) -> str:
    sent = type(request).__name__ + request.model_dump_json(exclude_defaults=True)
    return sha256(sent.encode()).hexdigest()
