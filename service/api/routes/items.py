from typing import Annotated

from fastapi import Depends, Query, Response

from ogive.service.api.bodies import JsonOrFile
from ogive.service.api.dependencies import Admin, Injected, Reader, Router
from ogive.service.api.parameters import OR_FILE, AsFile, BankId, ItemId, Paged
from ogive.service.domain.banks import actions
from ogive.service.domain.banks.actions import ItemsReport
from ogive.service.domain.banks.schemas import Item, ItemList
from ogive.service.domain.files.items.item_files import ItemFileOptions
from ogive.service.kit.files.upload import Upload
from ogive.service.kit.paging import Page
from ogive.service.web.downloads import small_table_reply

router = Router(prefix="/v1/banks/{bank}/items", tags=["banks"])


@router.post("")
async def save_items(
    caller: Admin,
    services: Injected,
    bank_id: BankId,
    options: Annotated[ItemFileOptions, Query()],
    upload: Annotated[Upload, Depends(JsonOrFile(ItemList))],
) -> ItemsReport:
    """Add or update items. No score changes, since each version has its own copies.

    So the keys of an item that the active version counts are changed by a correction, and not here.
    """
    return await services.helpers.run(0, actions.upload_items, caller, bank_id, upload, options)


@router.get("", response_model=Page[Item], responses=OR_FILE)
def list_items(
    _: Reader, services: Injected, bank_id: BankId, paging: Paged, as_file: AsFile
) -> Page[Item] | Response:
    """List the bank's items, or download them as a file."""
    if as_file:
        return small_table_reply("items", as_file, actions.export_items(services, bank_id))
    return actions.list_items(services, bank_id, paging)


@router.get("/{id}")
def get_item(_: Reader, services: Injected, bank_id: BankId, item_id: ItemId) -> Item:
    """Read an item as the bank has it now. Each version keeps its own copy."""
    return actions.get_item(services, bank_id, item_id)


@router.delete("/{id}", status_code=204, response_class=Response)
def delete_item(caller: Admin, services: Injected, bank_id: BankId, item_id: ItemId) -> None:
    """Delete an item. This is refused if a record, form, calibration or version has it."""
    actions.delete_item(services, caller, bank_id, item_id)
