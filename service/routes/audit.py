from fastapi import APIRouter

from ogive.service import audit
from ogive.service.schema import Id, Page
from ogive.service.web.context import Service
from ogive.service.web.parameters import Paged
from ogive.service.web.permissions import Reader

router = APIRouter(tags=["audit"])


@router.get("/v1/audit-log")
def list_audit_entries(
    caller: Reader, service: Service, paging: Paged, bank_id: Id | None = None
) -> Page[audit.AuditEntry]:
    """Every administrative change, oldest first."""
    if bank_id is not None:
        caller.require_bank(bank_id)
    with service.database.read() as connection:
        return audit.page(connection, frozenset({bank_id}) if bank_id else caller.banks, paging)
