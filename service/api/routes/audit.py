from fastapi import APIRouter

from ogive.service.api.dependencies import Injected, Reader
from ogive.service.api.parameters import Paged
from ogive.service.api.routing import Route
from ogive.service.domain.access import actions
from ogive.service.domain.access.schemas import AuditEntry
from ogive.service.kit.schema import Id, Page

router = APIRouter(tags=["audit"], route_class=Route)


@router.get("/v1/audit-log")
def list_audit_entries(
    caller: Reader, services: Injected, paging: Paged, bank_id: Id | None = None
) -> Page[AuditEntry]:
    """Every administrative change, oldest first."""
    if bank_id is not None:
        caller.require_bank(bank_id)
    return actions.list_audit_entries(services, caller, bank_id, paging)
