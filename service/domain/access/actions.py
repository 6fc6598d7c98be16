"""Keys, the console's sessions, and the audit log."""

from ogive.service.domain.access import audit, keys, sessions
from ogive.service.domain.access.caller import Caller
from ogive.service.domain.access.schemas import AuditEntry, CreatedKey, Key, NewKey
from ogive.service.domain.services import Services
from ogive.service.kit.database import Paging
from ogive.service.kit.schema import Page


def create_key(services: Services, caller: Caller, new: NewKey) -> CreatedKey:
    with services.database.write() as connection:
        created = keys.add(connection, new)
        audit.record(connection, caller.key_id, "key.created", None, key=created.id, **dict(new))
    return created


def list_keys(services: Services, paging: Paging) -> Page[Key]:
    with services.database.read() as connection:
        return keys.page(connection, paging)


def revoke_key(services: Services, caller: Caller, key_id: str) -> None:
    with services.database.write() as connection:
        if keys.revoke(connection, key_id):
            audit.record(connection, caller.key_id, "key.revoked", None, key=key_id)


async def sign_in(services: Services, secret: str) -> str:
    """Returns the token of a new session."""
    caller = await services.gate.admit(secret)
    caller.require("report", "read", "admin")
    return await services.helpers.run(0, _start_session, caller, keys.digest(secret))


def _start_session(services: Services, caller: Caller, key_digest: str) -> str:
    with services.database.write() as connection:
        return sessions.start(connection, caller, key_digest)


def sign_out(services: Services, token: str) -> None:
    with services.database.write() as connection:
        sessions.end(connection, token)


def list_audit_entries(
    services: Services, caller: Caller, bank_id: str | None, paging: Paging
) -> Page[AuditEntry]:
    with services.database.read() as connection:
        return audit.page(connection, caller, bank_id, paging)
