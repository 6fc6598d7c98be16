from typing import Annotated

from fastapi import APIRouter, Depends, Query, Response

from ogive.service import audit
from ogive.service.banks import banks, items
from ogive.service.banks.schemas import Bank, BankChange, NewBank
from ogive.service.leases import outlast_leases
from ogive.service.schema import Id, Page
from ogive.service.web.bodies import Json
from ogive.service.web.context import Service
from ogive.service.web.parameters import BankId, Paged
from ogive.service.web.permissions import Admin, Reader

router = APIRouter(prefix="/v1/banks", tags=["banks"])


@router.post("", status_code=201)
def create_bank(
    caller: Admin, service: Service, new: Annotated[NewBank, Depends(Json(NewBank))]
) -> Bank:
    caller.require_bank(new.id)
    with service.database.write() as connection:
        bank = banks.create(connection, new.id, new.title)
        items.save(connection, bank, new.items)
        audit.record(connection, caller.key_id, "bank.created", bank.id, items=bank.item_count)
        return bank


@router.get("")
def list_banks(caller: Reader, service: Service, paging: Paged) -> Page[Bank]:
    with service.database.read() as connection:
        return banks.page(connection, caller.banks, paging)


@router.get("/{bank}")
def get_bank(_: Reader, service: Service, bank_id: BankId) -> Bank:
    with service.reading(bank_id) as (_connection, bank):
        return bank


@router.patch("/{bank}")
def update_bank(
    caller: Admin,
    service: Service,
    bank_id: BankId,
    change: Annotated[BankChange, Depends(Json(BankChange))],
) -> Bank:
    with service.changing(bank_id) as (connection, bank):
        if changes := change.model_dump(exclude_unset=True):
            banks.update(connection, bank, **changes)
            audit.record(connection, caller.key_id, "bank.updated", bank.id, **changes)
        return bank


@router.delete("/{bank}", status_code=204, response_class=Response)
def delete_bank(
    caller: Admin,
    service: Service,
    bank_id: BankId,
    confirm: Annotated[Id | None, Query(description="The bank's id, if it holds records.")] = None,
) -> None:
    """Deletes its items, records, versions, scores and jobs with it."""
    with service.changing(bank_id) as (connection, bank):
        banks.delete(connection, bank, confirm)
        audit.record(connection, caller.key_id, "bank.deleted", bank.id, records=bank.record_count)
    outlast_leases()
