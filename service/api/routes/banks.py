from typing import Annotated

from fastapi import Depends, Path, Query, Response

from ogive.service.api.bodies import WHOLE_BANK, Json
from ogive.service.api.dependencies import Admin, Injected, Reader, Router
from ogive.service.api.parameters import BankId, Paged
from ogive.service.domain.banks import actions
from ogive.service.domain.banks.schemas import Bank, BankChange, NewBank
from ogive.service.domain.results.actions import get_bank_with_outstanding
from ogive.service.domain.results.schemas import BankWithOutstanding
from ogive.service.kit.paging import Page
from ogive.service.kit.schema import Id

router = Router(prefix="/v1/banks", tags=["banks"])


@router.post("", status_code=201)
def create_bank(
    caller: Admin, services: Injected, new: Annotated[NewBank, Depends(Json(NewBank, WHOLE_BANK))]
) -> Bank:
    """Make a bank, which holds one exam's items, records, versions and scores."""
    caller.require_bank(new.id)
    return actions.create_bank(services, caller, new)


@router.get("")
def list_banks(caller: Reader, services: Injected, paging: Paged) -> Page[Bank]:
    """List the banks that your key may use."""
    return actions.list_banks(services, caller, paging)


@router.get("/{bank}")
def get_bank(_: Reader, services: Injected, bank_id: BankId) -> BankWithOutstanding:
    """Read a bank. Its `outstanding` counts the results that are not yet as they should be."""
    return get_bank_with_outstanding(services, bank_id)


@router.patch("/{bank}")
def update_bank(
    caller: Admin,
    services: Injected,
    bank_id: BankId,
    change: Annotated[BankChange, Depends(Json(BankChange))],
) -> Bank:
    """Change the fields that you send, and leave the others as they are."""
    return actions.update_bank(services, caller, bank_id, change)


@router.delete("/{bank}", status_code=204, response_class=Response)
def delete_bank(
    caller: Admin,
    services: Injected,
    bank_id: Annotated[str, Path(alias="bank", examples=["it-cert"])],  # the one that POST makes
    confirm: Annotated[Id | None, Query(description="The bank's id, if it holds records.")] = None,
) -> None:
    """Delete a bank with its items, records, versions, scores and jobs.

    It is also taken off every key.
    """
    actions.delete_bank(services, caller, bank_id, confirm)
