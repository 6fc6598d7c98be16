"""Giving a retry of a request for a key the same secret, though no secret is stored."""

import hmac
from base64 import urlsafe_b64encode
from secrets import token_bytes

import sqlalchemy as sa

from ogive.service.domain.access import keys
from ogive.service.domain.access.schemas import CreatedKey, NewKey
from ogive.service.domain.access.tables import key_requests
from ogive.service.kit.errors import key_reused


class RetryableRequest:
    """A request for a key that came with an Idempotency-Key.

    The new secret is derived from the caller's own secret, the Idempotency-Key and a random salt.
    Only the salt is stored, so the database alone cannot give the secret.
    """

    def __init__(self, new: NewKey, callers_secret: str, idempotency_key: str) -> None:
        self._new = new
        self._seed = hmac.digest(callers_secret.encode(), idempotency_key.encode(), "sha256")
        self._retry_digest = keys.digest(self._seed.hex())
        self._request_digest = keys.digest(new.model_dump_json(exclude_defaults=True))

    def replay(self, connection: sa.Connection) -> CreatedKey | None:
        """The key that this caller has already made with this Idempotency-Key, if any."""
        query = key_requests.select().where(key_requests.c.retry_digest == self._retry_digest)
        if (earlier := connection.execute(query).first()) is None:
            return None
        if earlier.request_digest != self._request_digest:
            raise key_reused()
        key = keys.find(connection, earlier.key_id)
        return CreatedKey(key=self._secret(earlier.salt), **dict(key))

    def add(self, connection: sa.Connection) -> CreatedKey:
        """Make the key, and store what a replay needs."""
        salt = token_bytes(32)
        created = keys.add(connection, self._new, self._secret(salt))
        digests = {"retry_digest": self._retry_digest, "request_digest": self._request_digest}
        connection.execute(key_requests.insert(), digests | {"salt": salt, "key_id": created.id})
        return created

    def _secret(self, salt: bytes) -> str:
        derived = hmac.digest(self._seed, salt, "sha256")
        return keys.PREFIX + urlsafe_b64encode(derived).decode().rstrip("=")
