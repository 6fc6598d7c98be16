"""Stored records, and the uploads that brought them."""

from typing import Annotated

from fastapi import Depends, Path, Query, Response

from ogive.service.api.bodies import JsonOrFile
from ogive.service.api.dependencies import Admin, Injected, Platform, Reader, Router
from ogive.service.api.parameters import OR_FILE, AsFile, BankId, Paged, RecordId
from ogive.service.domain import workloads
from ogive.service.domain.marks import actions as marks
from ogive.service.domain.marks.actions import MarkFileOptions, MarksReport, PendingMarks
from ogive.service.domain.records import actions
from ogive.service.domain.records.actions import RecordsReport, UploadOptions
from ogive.service.domain.records.schemas import Record, RecordList, StoredUpload
from ogive.service.domain.results.schemas import UploadUndone
from ogive.service.kit.files.upload import Upload
from ogive.service.kit.paging import Page
from ogive.service.kit.schema import Id
from ogive.service.web import exports

router = Router(prefix="/v1/banks/{bank}", tags=["records"])


@router.post("/records")
async def upload_records(
    caller: Platform,
    services: Injected,
    bank_id: BankId,
    options: Annotated[UploadOptions, Query()],
    upload: Annotated[Upload, Depends(JsonOrFile(RecordList))],
) -> RecordsReport:
    """Store all of the records or none. This issues no scores; a scoring run does."""
    return await services.helpers.run(0, actions.upload_records, caller, bank_id, upload, options)


@router.patch("/records")
async def upload_marks(
    caller: Platform,
    services: Injected,
    bank_id: BankId,
    options: Annotated[MarkFileOptions, Query()],
    upload: Annotated[Upload, Depends(JsonOrFile(RecordList))],
) -> MarksReport:
    """Store all of the marks or none. A record's last one issues its score. Blanks are no marks."""
    size = await workloads.EACH_RECORD.size(services, bank_id)
    return await services.helpers.run(size, marks.upload_marks, caller, bank_id, upload, options)


@router.get("/pending-marks", response_model=Page[PendingMarks], responses=OR_FILE)
async def list_pending_marks(
    _: Reader, services: Injected, bank_id: BankId, paging: Paged, as_file: AsFile
) -> Page[PendingMarks] | Response:
    """List the responses that wait for marks, by record, oldest first.

    As a file, it is a sheet for raters to fill in, which uploads as marks.
    """
    if as_file:
        return await exports.pending_marks(services, bank_id, as_file)
    return await services.helpers.run(0, marks.list_pending_marks, bank_id, paging)


@router.get("/records", response_model=Page[Record], responses=OR_FILE)
async def list_records(
    _: Reader,
    services: Injected,
    bank_id: BankId,
    paging: Paged,
    as_file: AsFile,
    examinee_id: Id | None = None,
    with_voided: Annotated[
        bool,
        Query(description="A file cannot mark them, so they would count if uploaded."),
    ] = False,
) -> Page[Record] | Response:
    """List the stored records. As a file, they are a long table that uploads again unchanged."""
    if not as_file:
        return await services.helpers.run(0, actions.list_records, bank_id, examinee_id, paging)
    return await exports.records(services, bank_id, examinee_id, with_voided, as_file)


@router.get("/records/{id}")
def get_record(
    _: Reader,
    services: Injected,
    bank_id: BankId,
    record_id: RecordId,
    revision: Annotated[
        int | None, Query(ge=1, lt=2**31, description="By default, the latest.")
    ] = None,
) -> Record:
    """Read a record with its responses, as it is now or at an earlier revision."""
    return actions.get_record(services, bank_id, record_id, revision)


@router.get("/uploads")
def list_uploads(
    _: Reader, services: Injected, bank_id: BankId, paging: Paged
) -> Page[StoredUpload]:
    """List the uploads of records, oldest first."""
    return actions.list_uploads(services, bank_id, paging)


@router.post("/uploads/{id}/undo")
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
