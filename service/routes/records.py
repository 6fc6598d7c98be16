from typing import Annotated

from fastapi import APIRouter, Depends, Query
from pydantic import Field

from ogive.service import audit
from ogive.service.banks import banks, items
from ogive.service.files.upload import Upload
from ogive.service.records import queries, store, uploads
from ogive.service.records.schemas import Record, RecordList, RecordsStored
from ogive.service.records.tables import records
from ogive.service.schema import Id, Page, Schema, VersionNumber
from ogive.service.services import Services
from ogive.service.versions import versions
from ogive.service.web.bodies import JsonOrFile
from ogive.service.web.context import Service
from ogive.service.web.parameters import BankId, Paged, RecordId
from ogive.service.web.permissions import Admin, Platform, Reader

router = APIRouter(prefix="/v1/banks/{bank}/records", tags=["records"])


class UploadOptions(Schema):
    replace: bool = Field(False, description="Replace records that have other content.")
    version: VersionNumber | None = Field(None, description="Pins the version that scores them.")


@router.post("")
async def upload_records(
    caller: Platform,
    service: Service,
    bank_id: BankId,
    options: Annotated[UploadOptions, Query()],
    upload: Annotated[Upload, Depends(JsonOrFile(RecordList))],
) -> RecordsStored:
    """Store all of the records or none. This issues no scores; a scoring run does."""
    return await service.heavy.run(upload.size, _store, caller.key_id, bank_id, upload, options)


def _store(
    services: Services, key_id: str, bank_id: str, upload: Upload, options: UploadOptions
) -> RecordsStored:
    # Validate first and lock after, so that a large upload holds up other writers least.
    with services.database.read() as connection:
        seen = banks.find(connection, bank_id)
        catalogue = items.catalogue(connection, seen)
        if options.version is not None:
            versions.summary(connection, seen, options.version)
    limit = services.settings.max_batch_records
    heads, sheets = uploads.read(upload, catalogue, limit)
    with services.database.write() as connection:
        bank = banks.get(connection, seen.uuid, lock=True)
        if bank.items_revision != seen.items_revision:
            heads, sheets = uploads.read(upload, items.catalogue(connection, bank), limit)
        stored = store.store(
            connection, bank, heads, sheets, replace=options.replace, pinned_version=options.version
        )
        if stored.replaced:
            audit.record(connection, key_id, "records.replaced", bank.id, count=stored.replaced)
        return stored


@router.get("")
def list_records(
    _: Reader, service: Service, bank_id: BankId, paging: Paged, examinee_id: Id | None = None
) -> Page[Record]:
    with service.reading(bank_id) as (connection, bank):
        query = queries.select(bank)
        if examinee_id is not None:
            query = query.where(records.c.examinee_id == examinee_id)
        return queries.page(connection, query, items.catalogue(connection, bank), paging)


@router.get("/{id}")
def get_record(_: Reader, service: Service, bank_id: BankId, record_id: RecordId) -> Record:
    with service.reading(bank_id) as (connection, bank):
        row = queries.find(connection, bank, record_id)
        return queries.as_sent(row, items.catalogue(connection, bank))


@router.delete("/{id}", status_code=204)
def delete_record(caller: Admin, service: Service, bank_id: BankId, record_id: RecordId) -> None:
    """Deletes its earlier revisions and its scores with it."""
    with service.changing(bank_id) as (connection, bank):
        number = queries.find(connection, bank, record_id).number
        store.delete(connection, bank, records.c.number == number)
        audit.record(connection, caller.key_id, "record.deleted", bank.id, record_number=number)
