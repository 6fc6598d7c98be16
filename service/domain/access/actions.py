"""Keys, the console's sessions, and the audit log."""

from operator import itemgetter

import sqlalchemy as sa

from ogive.service.domain.access import audit, keys, sessions
from ogive.service.domain.access.caller import Caller
from ogive.service.domain.access.key_retries import RetryableRequest
from ogive.service.domain.access.schemas import AuditEntry, CreatedKey, Key, NewKey
from ogive.service.domain.banks import banks
from ogive.service.domain.services import Services
from ogive.service.kit.errors import Faults, NotFound
from ogive.service.kit.paging import Page, Paging


def create_key(
    services: Services, caller: Caller, new: NewKey, retry: RetryableRequest | None = None
) -> CreatedKey:
    """Make a key, or give a retry the one that it made before. Only the reply has its secret."""

    def attempt() -> CreatedKey:
        with services.database.write() as connection:
            if retry and (earlier := retry.replay(connection)):
                return earlier
            made = retry.add(connection) if retry else keys.add(connection, new, keys.new_secret())
            return _checked(connection, caller, new, made)

    try:
        return attempt()
    except sa.exc.IntegrityError:  # the same request, sent twice, got there first
        return attempt()


def _checked(
    connection: sa.Connection, caller: Caller, new: NewKey, created: CreatedKey
) -> CreatedKey:
    """Refuse a new key that could not be used as it was meant to be, or else log it."""
    faults = Faults()
    if created.has_expired:
        faults.add("already_expired", "Give a time in the future.", {"path": "expires_at"})
    # Whoever later made a bank of that id would find it open to this key. The lock keeps a
    # deletion from missing the key, and is taken in one order so that no two requests deadlock.
    for position, bank_id in sorted(enumerate(new.banks or ()), key=itemgetter(1)):
        try:
            banks.find(connection, bank_id, lock=True)
        except NotFound as missing:
            message = f"{missing.detail} Check its spelling, or make the bank first."
            faults.add("unknown_bank", message, {"path": f"banks[{position}]"})
    faults.raise_any()
    details = new.model_dump(mode="json")
    audit.record(connection, caller.key_id, "key.created", None, key=created.id, **details)
    return created


def list_keys(services: Services, paging: Paging) -> Page[Key]:
    """Read a page of the keys, revoked and expired ones included."""
    with services.database.read() as connection:
        return keys.page(connection, paging)


def revoke_key(services: Services, caller: Caller, key_id: str) -> None:
    """Revoke a key, and log that unless it was revoked already."""
    with services.database.write() as connection:
        if keys.revoke(connection, key_id):
            audit.record(connection, caller.key_id, "key.revoked", None, key=key_id)


async def sign_in(services: Services, secret: str) -> str:
    """Start a console session for a key that may read, and return the session's token."""
    caller = await services.gate.admit(secret)
    caller.require("report", "read", "admin")
    return await services.helpers.run(0, _start_session, caller, keys.digest(secret))


def _start_session(services: Services, caller: Caller, key_digest: str) -> str:
    with services.database.write() as connection:
        return sessions.start(connection, caller, key_digest)


def sign_out(services: Services, token: str) -> None:
    """End the console session that has this token, if there is one."""
    with services.database.write() as connection:
        sessions.end(connection, token)


def list_audit_entries(
    services: Services, caller: Caller, bank_id: str | None, paging: Paging
) -> Page[AuditEntry]:
    """Read a page of the audit log, for one bank or for all that the caller may know of."""
    with services.database.read() as connection:
        return audit.page(connection, caller, bank_id, paging)
