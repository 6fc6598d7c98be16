from typing import Annotated

import sqlalchemy as sa
from fastapi import APIRouter, Depends, Query, Response

from ogive.service import audit
from ogive.service.banks import banks, item_files, items
from ogive.service.banks.item_files import ItemFileOptions, SentItems
from ogive.service.banks.schemas import Bank, Item, ItemList, ItemsSaved
from ogive.service.files.reading import FileReport
from ogive.service.files.upload import Upload
from ogive.service.leases import outlast_leases
from ogive.service.records import queries
from ogive.service.schema import Page
from ogive.service.services import Services
from ogive.service.web.bodies import JsonOrFile
from ogive.service.web.context import Service
from ogive.service.web.downloads import OR_CSV, WantsCsv, small_csv_reply
from ogive.service.web.parameters import BankId, Paged
from ogive.service.web.permissions import Admin, Reader

router = APIRouter(prefix="/v1/banks/{bank}/items", tags=["banks"])


class ItemsReport(FileReport, ItemsSaved):
    pass


@router.post("")
async def save_items(
    caller: Admin,
    service: Service,
    bank_id: BankId,
    options: Annotated[ItemFileOptions, Query()],
    upload: Annotated[Upload, Depends(JsonOrFile(ItemList))],
) -> ItemsReport:
    """Add or update items. No score changes, since each version has its own copies."""
    size = upload.unzipped_size
    return await service.heavy.run(size, _save_upload, caller.key_id, bank_id, upload, options)


def _save_upload(
    services: Services, key_id: str, bank_id: str, upload: Upload, options: ItemFileOptions
) -> ItemsReport:
    sent = item_files.read(upload, options, services.settings.max_json_bytes)
    with services.database.write() as connection:
        saved = save(connection, key_id, banks.find(connection, bank_id, lock=True), sent)
        if options.dry_run:
            connection.rollback()
    if not options.dry_run:
        outlast_leases()
    return ItemsReport(**dict(saved), dry_run=options.dry_run, ignored_columns=sent.ignored_columns)


def save(connection: sa.Connection, key_id: str, bank: Bank, sent: SentItems) -> ItemsSaved:
    saved = items.save(
        connection, bank, sent.items, lambda: queries.slots_in_use(connection, bank), sent.place
    )
    if saved.created or saved.updated:
        changes = [item.model_dump(exclude_unset=True) for item in sent.items]
        audit.record(connection, key_id, "items.saved", bank.id, items=changes)
    return saved


@router.get("", response_model=Page[Item], responses=OR_CSV)
def list_items(
    _: Reader, service: Service, bank_id: BankId, paging: Paged, as_csv: WantsCsv
) -> Page[Item] | Response:
    with service.reading(bank_id) as (connection, bank):
        if as_csv:
            catalogue = items.catalogue(connection, bank)
            return small_csv_reply("items", item_files.to_csv(catalogue.items))
        return items.page(connection, bank, paging)
