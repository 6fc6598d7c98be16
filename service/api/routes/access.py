"""Keys, and the audit log."""

from typing import Annotated

from fastapi import Depends, Path, Request, Response

from ogive.service.api.bodies import Json
from ogive.service.api.dependencies import (
    AllBanksAdmin,
    AllBanksReader,
    Injected,
    Reader,
    Router,
)
from ogive.service.api.parameters import IdempotencyKey, Paged
from ogive.service.domain.access import actions
from ogive.service.domain.access.key_retries import RetryableRequest
from ogive.service.domain.access.schemas import AuditEntry, CreatedKey, Key, NewKey
from ogive.service.kit.paging import Page
from ogive.service.kit.schema import Id
from ogive.service.web.admission import secret_of

router = Router(prefix="/v1")


@router.post("/keys", tags=["keys"], status_code=201)
def create_key(
    caller: AllBanksAdmin,
    services: Injected,
    new: Annotated[NewKey, Depends(Json(NewKey))],
    request: Request,
    retry: IdempotencyKey = None,
) -> CreatedKey:
    """Make a key. Any banks that it names must exist."""
    retryable = RetryableRequest(new, secret_of(request), retry) if retry else None
    return actions.create_key(services, caller, new, retryable)


@router.get("/keys", tags=["keys"])
def list_keys(_: AllBanksReader, services: Injected, paging: Paged) -> Page[Key]:
    """List the keys, without their secrets. Revoked and expired ones are included."""
    return actions.list_keys(services, paging)


@router.delete("/keys/{id}", tags=["keys"], status_code=204, response_class=Response)
def revoke_key(
    caller: AllBanksAdmin, services: Injected, key_id: Annotated[str, Path(alias="id")]
) -> None:
    """Revoke a key. When this returns, no replica accepts it."""
    actions.revoke_key(services, caller, key_id)


@router.get("/audit-log", tags=["audit"])
def list_audit_entries(
    caller: Reader, services: Injected, paging: Paged, bank_id: Id | None = None
) -> Page[AuditEntry]:
    """List every administrative change, oldest first."""
    if bank_id is not None:
        caller.require_bank(bank_id)
    return actions.list_audit_entries(services, caller, bank_id, paging)
