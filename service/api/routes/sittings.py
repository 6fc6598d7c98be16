"""Sittings: submitted and scored, held, voided, deleted."""

from typing import Annotated

from fastapi import Depends, Query, Response

from ogive.service.api.bodies import LISTS_OF_IDS, Json
from ogive.service.api.dependencies import Admin, Entrance, Injected, Platform, Reporter, Router
from ogive.service.api.direct import direct
from ogive.service.api.parameters import BankId, NewRecordId, RecordId
from ogive.service.domain import workloads
from ogive.service.domain.access.caller import Caller
from ogive.service.domain.marks.actions import mark_sitting
from ogive.service.domain.personal_data import actions as personal_data
from ogive.service.domain.records.schemas import Marks, Record
from ogive.service.domain.results import actions
from ogive.service.domain.results.schemas import (
    IssuedScore,
    MarkOptions,
    NewHold,
    Note,
    Receipt,
    RecordChange,
    RecordsChanged,
    Release,
    Return,
    SubmitOptions,
    SubmittedSitting,
)
from ogive.service.domain.scoring.schemas import Explanations
from ogive.service.kit.paging import Page

router = Router(prefix="/v1", tags=["records"])

RECORD = "/banks/{bank}/records/{id}"

read_sitting = Json(SubmittedSitting)


@router.put(
    RECORD,
    response_model=Receipt,
    responses={201: {"model": Receipt, "description": "The record is new."}},
)
async def submit_record(
    caller: Platform,
    services: Injected,
    bank_id: BankId,
    record_id: NewRecordId,
    options: Annotated[SubmitOptions, Query()],
    sitting: Annotated[SubmittedSitting, Depends(read_sitting)],
) -> Response:
    """Store a sitting and issue its score, in one transaction. A retry returns the first score."""
    receipt, is_new = await actions.submit_sitting(
        services, caller, bank_id, record_id, sitting, options
    )
    status = 201 if is_new else 200
    return Response(receipt.model_dump_json(), status, media_type="application/json")


direct_route = direct(router.prefix + RECORD, submit_record, SubmitOptions, read_sitting, "PUT")


@router.patch(RECORD)
def mark_record(
    caller: Platform,
    services: Injected,
    bank_id: BankId,
    record_id: NewRecordId,
    options: Annotated[MarkOptions, Query()],
    marks: Annotated[Marks, Depends(Json(Marks))],
) -> Receipt:
    """Give pending responses their marks. The last one issues the score. A retry is harmless."""
    return mark_sitting(services, caller, bank_id, record_id, marks, options.replace)


@router.get(f"{RECORD}/scores", tags=["scores"])
def list_record_scores(
    caller: Reporter,
    services: Injected,
    bank_id: BankId,
    record_id: RecordId,
    options: Annotated[Explanations, Query()],
) -> Page[IssuedScore]:
    """List every score issued for the record, oldest first, with the reason for each."""
    return Page(
        items=actions.list_record_scores(services, caller, bank_id, record_id, options.include),
        next=None,
    )


@router.get(f"{RECORD}/score", tags=["scores"])
def get_record_score(
    caller: Annotated[Caller, Depends(Entrance("report", "read", "score", "submit"))],
    services: Injected,
    bank_id: BankId,
    record_id: RecordId,
    options: Annotated[Explanations, Query()],
) -> IssuedScore:
    """Read the record's current score, as the feed has it. A record with no score is 404.

    A `score` or `submit` key can read only those of the records that it has sent or marked.
    """
    return actions.get_current_score(services, caller, bank_id, record_id, options.include)


@router.post(f"{RECORD}/hold")
def hold_record(
    caller: Admin,
    services: Injected,
    bank_id: BankId,
    record_id: RecordId,
    hold: Annotated[NewHold, Depends(Json(NewHold))],
) -> Record:
    """Withdraw the record's score from the feed, the exports and its link, until it is released."""
    return actions.hold_record(services, caller, bank_id, record_id, hold)


@router.post(f"{RECORD}/release")
def release_record(
    caller: Admin,
    services: Injected,
    bank_id: BankId,
    record_id: RecordId,
    how: Annotated[Release, Depends(Json(Release))],
) -> Receipt:
    """Release the record's holds, and issue its due score."""
    return actions.release_record(services, caller, bank_id, record_id, how)[0]


@router.post(f"{RECORD}/void")
def void_record(
    caller: Admin,
    services: Injected,
    bank_id: BankId,
    record_id: RecordId,
    why: Annotated[Note, Depends(Json(Note))],
) -> Record:
    """Void a record. It is kept, but is left out of reports and calibrations."""
    return actions.void_record(services, caller, bank_id, record_id, why.note)


@router.post(f"{RECORD}/reinstate")
def reinstate_record(
    caller: Admin,
    services: Injected,
    bank_id: BankId,
    record_id: RecordId,
    how: Annotated[Return, Depends(Json(Return))],
) -> Record:
    """Undo a voiding. If the record had a score, or its peers have one, it gets its due score."""
    return actions.reinstate_record(services, caller, bank_id, record_id, how)[0]


@router.post("/banks/{bank}/record-changes")
async def change_records(
    caller: Admin,
    services: Injected,
    bank_id: BankId,
    change: Annotated[RecordChange, Depends(Json(RecordChange, LISTS_OF_IDS))],
) -> RecordsChanged:
    """Hold, release, void or reinstate any choice of records, in one transaction."""
    size = await workloads.EACH_RECORD.size(services, bank_id)
    return await services.helpers.run(size, actions.change_records, caller, bank_id, change)


@router.delete(RECORD, status_code=204, response_class=Response)
def delete_record(caller: Admin, services: Injected, bank_id: BankId, record_id: RecordId) -> None:
    """Delete a record, with its earlier revisions, its scores and its pending webhooks."""
    personal_data.delete_record(services, caller, bank_id, record_id)
