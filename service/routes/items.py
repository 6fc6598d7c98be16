from typing import Annotated

from fastapi import APIRouter, Depends

from ogive.service import audit
from ogive.service.banks import items
from ogive.service.banks.schemas import Item, ItemList, ItemsSaved
from ogive.service.leases import outlast_leases
from ogive.service.records import queries
from ogive.service.schema import Page
from ogive.service.web.bodies import Json
from ogive.service.web.context import Service
from ogive.service.web.parameters import BankId, Paged
from ogive.service.web.permissions import Admin, Reader

router = APIRouter(prefix="/v1/banks/{bank}/items", tags=["banks"])


@router.post("")
def save_items(
    caller: Admin,
    service: Service,
    bank_id: BankId,
    sent: Annotated[ItemList, Depends(Json(ItemList))],
) -> ItemsSaved:
    """Add or update items. No score changes, since each version has its own copies."""
    with service.changing(bank_id) as (connection, bank):
        saved = items.save(
            connection, bank, sent.items, lambda: queries.slots_in_use(connection, bank)
        )
        if saved.created or saved.updated:
            changes = [item.model_dump(exclude_unset=True) for item in sent.items]
            audit.record(connection, caller.key_id, "items.saved", bank.id, items=changes)
    outlast_leases()
    return saved


@router.get("")
def list_items(_: Reader, service: Service, bank_id: BankId, paging: Paged) -> Page[Item]:
    with service.reading(bank_id) as (connection, bank):
        return items.page(connection, bank, paging)
