"""A browser's sessions. They are rows, so every replica knows of one and of its end."""

import hmac
import secrets
from dataclasses import replace
from datetime import timedelta

import sqlalchemy as sa

from ogive.service.domain.access import keys
from ogive.service.domain.access.caller import Caller
from ogive.service.domain.access.tables import api_keys, sessions
from ogive.service.kit.database import now

LIFETIME = timedelta(hours=12)


def start(connection: sa.Connection, caller: Caller, key_digest: str) -> str:
    """Start a session, and return the token for its cookie. Only the token's hash is stored."""
    connection.execute(sessions.delete().where(sessions.c.expires_at <= now()))
    token = secrets.token_urlsafe(32)
    row = {"digest": keys.digest(token), "key_id": caller.key_id, "seal": _seal(token, key_digest)}
    connection.execute(sessions.insert(), {**row, "expires_at": now() + LIFETIME})
    return token


def identify(connection: sa.Connection, token: str, operator_digest: str) -> Caller | None:
    """The caller of a live session. Its key is read each time, so it ends when the key does."""
    is_live = sa.and_(
        api_keys.c.id == sessions.c.key_id,
        api_keys.c.revoked_at.is_(None),
        api_keys.c.expires_at.is_(None) | (api_keys.c.expires_at > now()),
    )
    query = (
        sa.select(sessions.c.seal, api_keys)
        .outerjoin_from(sessions, api_keys, is_live)
        .where(sessions.c.digest == keys.digest(token), sessions.c.expires_at > now())
    )
    row = connection.execute(query).first()
    if row is None or row.seal != _seal(token, row.digest or operator_digest):
        return None
    return replace(keys.caller_of(row) if row.id else keys.OPERATOR, has_session=True)


def end(connection: sa.Connection, token: str) -> None:
    """Delete a session, so that its token opens nothing on any replica."""
    connection.execute(sessions.delete().where(sessions.c.digest == keys.digest(token)))


def _seal(token: str, key_digest: str) -> str:
    """Bind a session to its key, so that the operator's sessions end when that key changes.

    The seal is keyed by the token, so the database alone gives no way to test a guess at the key.
    """
    return hmac.new(token.encode(), key_digest.encode(), "sha256").hexdigest()
