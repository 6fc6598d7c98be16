"""Making, finding and revoking keys."""

import os
import secrets
from datetime import UTC
from hashlib import sha256
from tempfile import NamedTemporaryFile

import sqlalchemy as sa

from ogive.service.domain.access.caller import Caller
from ogive.service.domain.access.schemas import CreatedKey, Key, NewKey
from ogive.service.domain.access.tables import api_keys
from ogive.service.kit.database import Row, now
from ogive.service.kit.errors import NotFound, Unauthenticated
from ogive.service.kit.leases import outlast_leases
from ogive.service.kit.paging import Page, Paging
from ogive.service.settings import Settings

OPERATOR = Caller("admin", frozenset({"admin"}), None, "Operator")
COMMAND_LINE = Caller("cli", frozenset({"admin"}), None)
PREFIX = "ogive_"


def new_secret() -> str:
    """A random secret for a key."""
    return PREFIX + secrets.token_urlsafe(32)


def digest(secret: str) -> str:
    """Hash a secret for storing. A fast hash is enough, as 256 random bits cannot be guessed."""
    return sha256(secret.encode()).hexdigest()


def admin_key(settings: Settings) -> str:
    """The operator's key, made at the first start unless the settings give one."""
    if settings.admin_key is not None:
        return settings.admin_key.get_secret_value()
    path = settings.admin_key_file
    if not path.exists():
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        # Linked into place whole, so that a crash cannot leave an empty key. The mode is 0600.
        with NamedTemporaryFile("w", dir=path.parent) as draft:
            print(new_secret(), file=draft, flush=True)
            os.fsync(draft.fileno())
            os.link(draft.name, path)
    return path.read_text().strip()


def identify(connection: sa.Connection, key_digest: str) -> Caller:
    """The caller who holds a key, unless it has been revoked or has expired."""
    live = api_keys.select().where(api_keys.c.digest == key_digest, api_keys.c.revoked_at.is_(None))
    row = connection.execute(live).first()
    if row is None:
        raise Unauthenticated("This key is unknown, or has been revoked.")
    if _key(row).has_expired:
        raise Unauthenticated(
            f"This key expired at {row.expires_at:%Y-%m-%d %H:%M:%S} UTC. Ask for a new one."
        )
    return caller_of(row)


def caller_of(row: Row) -> Caller:
    """Make the caller that a key's row describes."""
    banks = None if row.banks is None else frozenset(row.banks)
    return Caller(row.id, frozenset(row.scopes), banks, row.name)


def add(connection: sa.Connection, new: NewKey, secret: str) -> CreatedKey:
    """Store a key, with only the hash of its secret."""
    key = Key(id=f"key_{secrets.token_hex(8)}", created_at=now(), revoked_at=None, **dict(new))
    key.expires_at = key.expires_at and key.expires_at.astimezone(UTC)
    connection.execute(api_keys.insert(), {"digest": digest(secret), **dict(key)})
    return CreatedKey(key=secret, **dict(key))


def revoke(connection: sa.Connection, key_id: str) -> bool:
    """Revoke a key, and return False if it was revoked already."""
    this_key = api_keys.c.id == key_id
    row = connection.execute(api_keys.select().where(this_key).with_for_update()).first()
    if row is None:
        raise NotFound(f"There is no key {key_id!r}.")
    if row.revoked_at is None:
        connection.execute(api_keys.update().where(this_key), {"revoked_at": now()})
    outlast_leases(connection)
    return row.revoked_at is None


def forget_bank(connection: sa.Connection, bank_id: str) -> list[str]:
    """Take a deleted bank off every key, since its id may later go to someone else.

    Keys that had no other bank are revoked, and their ids are returned.
    """
    limited = sa.select(api_keys.c.id, api_keys.c.banks).where(api_keys.c.banks.is_not(None))
    live = limited.where(api_keys.c.revoked_at.is_(None)).order_by(api_keys.c.id)
    revoked = []
    for key_id, named in connection.execute(live.with_for_update()).all():
        if not (others := [name for name in named if name != bank_id]):
            revoke(connection, key_id)
            revoked.append(key_id)
        elif others != named:
            connection.execute(api_keys.update().where(api_keys.c.id == key_id), {"banks": others})
    outlast_leases(connection)
    return revoked


def find(connection: sa.Connection, key_id: str) -> Key:
    """A key that is known to exist."""
    return _key(connection.execute(api_keys.select().where(api_keys.c.id == key_id)).one())


def page(connection: sa.Connection, paging: Paging) -> Page[Key]:
    """Read a page of all the keys: by id after a cursor, and by age on a numbered page."""
    order = api_keys.c.created_at if paging.number else api_keys.c.id
    paging = paging.searching(*api_keys.c["id", "name", "scopes", "banks"]).sorting(
        name=api_keys.c.name, made=api_keys.c.created_at, expires=api_keys.c.expires_at
    )
    return paging.fetch(connection, api_keys.select(), order, _key)


def _key(row: Row) -> Key:
    return Key.model_validate(row, from_attributes=True)
