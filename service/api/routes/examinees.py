"""One person's data: a copy of it, and its erasure."""

from typing import Annotated

from fastapi import Path, Query, Response

from ogive.service.api.dependencies import (
    Admin,
    AllBanksAdmin,
    Injected,
    Reader,
    Router,
)
from ogive.service.api.parameters import BankId
from ogive.service.domain.personal_data import actions
from ogive.service.domain.personal_data.schemas import Erased, PersonalData
from ogive.service.kit.schema import Id
from ogive.service.web import exports

router = Router(prefix="/v1", tags=["examinees"])

ExamineeId = Annotated[Id, Path(alias="id", examples=["sim-002"])]
DryRun = Annotated[bool, Query(description="Count what would be erased, and erase nothing.")]


@router.get("/banks/{bank}/examinees/{id}", response_model=PersonalData)
async def export_examinee(
    caller: Reader, services: Injected, bank_id: BankId, examinee_id: ExamineeId
) -> Response:
    """Export all that the bank holds on an examinee."""
    return await exports.examinee(services, caller, bank_id, examinee_id)


@router.delete("/banks/{bank}/examinees/{id}")
def erase_bank_examinee(
    caller: Admin,
    services: Injected,
    bank_id: BankId,
    examinee_id: ExamineeId,
    dry_run: DryRun = False,
) -> Erased:
    """Remove the examinee's records, revisions, scores and pending webhooks from the bank."""
    return actions.erase_examinee(services, caller, bank_id, examinee_id, dry_run=dry_run)


@router.delete("/examinees/{id}")
def erase_examinee(
    caller: AllBanksAdmin,
    services: Injected,
    examinee_id: ExamineeId,
    all_banks: Annotated[bool, Query(description="Needed if several banks have the id.")] = False,
    dry_run: DryRun = False,
) -> Erased:
    """Erase an examinee from whichever bank has the id."""
    return actions.erase_examinee_anywhere(
        services, caller, examinee_id, all_banks=all_banks, dry_run=dry_run
    )
