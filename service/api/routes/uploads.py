"""Uploads of records: listed, and undone."""

from typing import Annotated

from fastapi import APIRouter, Path, Query

from ogive.service.api.dependencies import Admin, Injected, Reader
from ogive.service.api.parameters import BankId, Paged
from ogive.service.api.routing import Route
from ogive.service.domain import workloads
from ogive.service.domain.records import actions
from ogive.service.domain.records.schemas import StoredUpload
from ogive.service.domain.scores.schemas import UploadUndone
from ogive.service.kit.schema import Id, Page

router = APIRouter(prefix="/v1/banks/{bank}/uploads", tags=["records"], route_class=Route)


@router.get("")
def list_uploads(
    _: Reader, services: Injected, bank_id: BankId, paging: Paged
) -> Page[StoredUpload]:
    """Oldest first."""
    return actions.list_uploads(services, bank_id, paging)


@router.post("/{id}/undo")
async def undo_upload(
    caller: Admin,
    services: Injected,
    bank_id: BankId,
    upload_id: Annotated[Id, Path(alias="id")],
    dry_run: Annotated[bool, Query(description="Only report what would be done.")] = False,
) -> UploadUndone:
    """Delete the records that the upload made, and restore those that it replaced."""
    size = await workloads.EACH_RECORD.size(services, bank_id)
    return await services.helpers.run(
        size, actions.undo_upload, caller, bank_id, upload_id, dry_run
    )
