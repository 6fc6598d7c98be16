"""One record: submitted and scored, voided, erased."""

from typing import Annotated

from fastapi import APIRouter, Depends, Path, Query, Response
from pydantic import Field

from ogive.service import audit
from ogive.service.access.caller import Caller
from ogive.service.banks import banks
from ogive.service.errors import Invalid
from ogive.service.records import from_json, queries, store, validation
from ogive.service.records.schemas import NewRecord, Record
from ogive.service.schema import Id, Page, VersionNumber
from ogive.service.scores import erasure, sittings
from ogive.service.scores.schemas import Explanations, IssuedScore, Note, Receipt, SubmittedSitting
from ogive.service.versions import versions
from ogive.service.web.bodies import Json
from ogive.service.web.context import Context, Service
from ogive.service.web.parameters import BankId, RecordId
from ogive.service.web.permissions import Admin, Platform, Reporter

router = APIRouter(prefix="/v1", tags=["records"])

RECORD = "/banks/{bank}/records/{id}"
WithNote = Annotated[Note, Depends(Json(Note))]


class SubmitOptions(Explanations):
    replace: bool = Field(False, description="Replace other content, keeping it as a revision.")
    version: VersionNumber | None = Field(None, description="Pins the version that scores it.")


@router.put(RECORD, responses={201: {"model": Receipt, "description": "The record is new."}})
def submit_record(
    caller: Platform,
    service: Service,
    bank_id: BankId,
    record_id: RecordId,
    options: Annotated[SubmitOptions, Query()],
    sitting: Annotated[SubmittedSitting, Depends(Json(SubmittedSitting))],
    response: Response,
) -> Receipt:
    """Store a sitting and issue its score, in one transaction. A retry returns the first score."""
    if sitting.get("id") not in (None, record_id):
        raise Invalid.at("id", "id_mismatch", "The id differs from the one in the path.")
    sent: NewRecord = {**sitting, "id": record_id}
    submission = from_json.submission([sent["responses"]], "")
    with service.changing(bank_id) as (connection, bank):
        if options.version is not None:
            versions.summary(connection, bank, options.version)
        stored = store.store(
            connection,
            bank,
            from_json.heads([sent], ""),
            validation.check(submission, service.scorers.catalogue(connection, bank)),
            replace=options.replace,
            pinned_version=options.version,
        )
        if stored.unchanged and options.version:
            sittings.pin_unscored(connection, bank, [record_id], options.version)
        record = queries.find(connection, bank, record_id)
        if stored.replaced:
            audit.record(
                connection, caller.key_id, "record.replaced", bank.id, record_number=record.number
            )
        score = sittings.issue_once(connection, service.outbox, service.scorers, bank, record)
        if score is not None:
            score = sittings.explained(
                connection, service.scorers, bank, record, record.revision, score, options.include
            )
    response.status_code = 201 if stored.created else 200
    return Receipt(id=record_id, score=score, voided=record.voided)


@router.get(f"{RECORD}/scores", tags=["scores"])
def list_record_scores(
    _: Reporter,
    service: Service,
    bank_id: BankId,
    record_id: RecordId,
    options: Annotated[Explanations, Query()],
) -> Page[IssuedScore]:
    """Every score issued for the record, oldest first, and why."""
    with service.reading(bank_id) as (connection, bank):
        record = queries.find(connection, bank, record_id)
        entries = sittings.history(connection, service.scorers, bank, record, options.include)
    return Page(items=entries, next=None)


@router.post(f"{RECORD}/void")
def void_record(
    caller: Admin, service: Service, bank_id: BankId, record_id: RecordId, why: WithNote
) -> Record:
    """Keep the record, but out of reports and calibrations."""
    return _set_voided(service, caller, bank_id, record_id, True, why.note)


@router.post(f"{RECORD}/reinstate")
def reinstate_record(
    caller: Admin, service: Service, bank_id: BankId, record_id: RecordId, why: WithNote
) -> Record:
    """Undo a voiding. The record gets back the score that it had."""
    return _set_voided(service, caller, bank_id, record_id, False, why.note)


def _set_voided(
    service: Context, caller: Caller, bank_id: str, record_id: str, voided: bool, note: str | None
) -> Record:
    with service.changing(bank_id) as (connection, bank):
        record = queries.find(connection, bank, record_id)
        if record.voided != voided:
            sittings.set_voided(
                connection, service.outbox, service.scorers, bank, record, voided, note
            )
            action = "record.voided" if voided else "record.reinstated"
            audit.record(connection, caller.key_id, action, bank.id, record_number=record.number)
        shown = queries.as_sent(record, service.scorers.catalogue(connection, bank))
    return shown.model_copy(update={"voided": voided})


@router.delete(RECORD, status_code=204, response_class=Response)
def delete_record(caller: Admin, service: Service, bank_id: BankId, record_id: RecordId) -> None:
    """Deletes its earlier revisions, its scores and its pending webhooks with it."""
    with service.changing(bank_id) as (connection, bank):
        number = queries.find(connection, bank, record_id).number
        erasure.erase_records(connection, bank, [number])
        audit.record(connection, caller.key_id, "record.deleted", bank.id, record_number=number)


@router.delete("/examinees/{id}")
def erase_examinee(
    caller: Admin, service: Service, examinee_id: Annotated[Id, Path(alias="id", examples=["e-77"])]
) -> erasure.Erased:
    """Remove the examinee's records, revisions, scores and pending webhooks from every bank."""
    caller.require_all_banks()
    total = erasure.Erased()
    with service.database.write() as connection:
        for uuid in erasure.banks_of(connection, examinee_id):
            bank = banks.get(connection, uuid, lock=True)
            erased = erasure.erase_examinee(connection, bank, examinee_id)
            audit.record(connection, caller.key_id, "examinee.erased", bank.id, **dict(erased))
            total.records += erased.records
            total.scores += erased.scores
    return total
