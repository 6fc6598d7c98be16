from collections.abc import Iterator
from functools import partial
from typing import Annotated, Any

import sqlalchemy as sa
from fastapi import APIRouter, Depends, Query, Response
from pydantic import Field
from starlette.concurrency import run_in_threadpool

from ogive.service import audit
from ogive.service.banks import banks, items
from ogive.service.banks.item_files import SentItems
from ogive.service.banks.schemas import Bank
from ogive.service.files.reading import FileReport
from ogive.service.files.upload import Upload
from ogive.service.leases import outlast_leases
from ogive.service.records import queries, store, uploads
from ogive.service.records.files import export
from ogive.service.records.files.options import RecordFileOptions
from ogive.service.records.schemas import Record, RecordList, RecordsStored
from ogive.service.records.tables import records
from ogive.service.routes.items import save as save_items
from ogive.service.schema import Id, Page, VersionNumber
from ogive.service.scores import sittings
from ogive.service.services import Services
from ogive.service.versions import versions
from ogive.service.web.bodies import JsonOrFile
from ogive.service.web.context import Service
from ogive.service.web.downloads import OR_CSV, WantsCsv, csv_reply
from ogive.service.web.parameters import BankId, Paged, RecordId
from ogive.service.web.permissions import Platform, Reader

router = APIRouter(prefix="/v1/banks/{bank}/records", tags=["records"])

BYTES_PER_RECORD = 2000  # as CSV, roughly


class UploadOptions(RecordFileOptions):
    replace: bool = Field(False, description="Replace records that have other content.")
    version: VersionNumber | None = Field(None, description="Pins the version that scores them.")
    add_items: bool = Field(
        False, description="Create unknown items as standard ones. Needs the scope `admin`."
    )
    dry_run: bool = Field(False, description="Report what would be stored, and store nothing.")


class RecordsReport(FileReport, RecordsStored):
    responses: int | None = Field(
        None, exclude_if=lambda count: count is None, description="How many a dry run found."
    )
    added_items: list[str] = Field([], exclude_if=lambda added: not added)


@router.post("")
async def upload_records(
    caller: Platform,
    service: Service,
    bank_id: BankId,
    options: Annotated[UploadOptions, Query()],
    upload: Annotated[Upload, Depends(JsonOrFile(RecordList))],
) -> RecordsReport:
    """Store all of the records or none. This issues no scores; a scoring run does."""
    if options.add_items:
        caller.require("admin")
    size = upload.unzipped_size
    return await service.heavy.run(size, _store, caller.key_id, bank_id, upload, options)


def _store(
    services: Services, key_id: str, bank_id: str, upload: Upload, options: UploadOptions
) -> RecordsReport:
    # Validate first and lock after, so that a large upload holds up other writers least.
    with services.database.read() as connection:
        seen = banks.find(connection, bank_id)
        catalogue = items.catalogue(connection, seen)
        if options.version is not None:
            versions.summary(connection, seen, options.version)
    read = partial(uploads.read, upload, services.settings, options, add_items=options.add_items)
    batch = read(catalogue)
    with services.database.write() as connection:
        bank = banks.get(connection, seen.uuid, lock=True)
        if bank.items_revision != seen.items_revision:
            batch = read(items.catalogue(connection, bank))
        if batch.new_items:
            save_items(connection, key_id, bank, SentItems(batch.new_items))
        stored = store.store(
            connection,
            bank,
            batch.heads,
            batch.sheets,
            replace=options.replace,
            pinned_version=options.version,
        )
        if stored.unchanged and options.version:
            sittings.pin_unscored(connection, bank, batch.heads.ids, options.version)
        if stored.replaced:
            audit.record(connection, key_id, "records.replaced", bank.id, count=stored.replaced)
        if options.dry_run:
            connection.rollback()
    if batch.new_items and not options.dry_run:
        outlast_leases()
    return RecordsReport(
        **dict(stored),
        dry_run=options.dry_run,
        ignored_columns=batch.ignored_columns,
        responses=len(batch.sheets.slot) if options.dry_run else None,
        added_items=[item.id for item in batch.new_items],
    )


@router.get("", response_model=Page[Record], responses=OR_CSV)
async def list_records(
    _: Reader,
    service: Service,
    bank_id: BankId,
    paging: Paged,
    as_csv: WantsCsv,
    examinee_id: Id | None = None,
    with_voided: Annotated[
        bool, Query(description="For CSV, which cannot mark them, so they would count if uploaded.")
    ] = False,
) -> Page[Record] | Response:
    """As CSV, a long file that uploads again unchanged."""

    def page() -> Page[Record]:
        with service.reading(bank_id) as (connection, bank):
            catalogue = items.catalogue(connection, bank)
            return queries.page(connection, _selected(bank, examinee_id), catalogue, paging)

    def size() -> int:
        with service.reading(bank_id) as (_, bank):
            return 0 if examinee_id else bank.record_count * BYTES_PER_RECORD

    if not as_csv:
        return await run_in_threadpool(page)
    about = await run_in_threadpool(size)
    return await csv_reply(service, "records", about, _export, bank_id, examinee_id, with_voided)


def _selected(bank: Bank, examinee_id: str | None) -> sa.Select[Any]:
    return queries.select(bank, *([records.c.examinee_id == examinee_id] if examinee_id else []))


def _export(
    services: Services, bank_id: str, examinee_id: str | None, with_voided: bool
) -> Iterator[bytes]:
    with services.database.read() as connection:
        bank = banks.find(connection, bank_id)
        query = _selected(bank, examinee_id).where(sa.true() if with_voided else ~records.c.voided)
        yield from export.to_csv(connection, query, items.catalogue(connection, bank))


@router.get("/{id}")
def get_record(
    _: Reader,
    service: Service,
    bank_id: BankId,
    record_id: RecordId,
    revision: Annotated[
        int | None, Query(ge=1, lt=2**31, description="By default, the latest.")
    ] = None,
) -> Record:
    with service.reading(bank_id) as (connection, bank):
        latest = queries.find(connection, bank, record_id)
        row = queries.revision(connection, latest, revision or latest.revision)
        return queries.as_sent(row, items.catalogue(connection, bank))
