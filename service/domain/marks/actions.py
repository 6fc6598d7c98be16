"""Marking one sitting or many, and listing the marks that are awaited."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import sqlalchemy as sa
from pydantic import Field

from ogive.service.domain.access.caller import Caller
from ogive.service.domain.banks import banks, items
from ogive.service.domain.banks.catalogue import Catalogue
from ogive.service.domain.banks.schemas import Bank
from ogive.service.domain.files.responses import uploads as batches
from ogive.service.domain.files.responses.options import RecordFileOptions
from ogive.service.domain.forms import forms
from ogive.service.domain.marks.marking import Marker
from ogive.service.domain.records import from_json, queries, uploads, validation
from ogive.service.domain.records.rows import StoredRecord
from ogive.service.domain.records.schemas import Marks, RecordsStored
from ogive.service.domain.records.submission import PENDING, RecordDetails
from ogive.service.domain.records.tables import records
from ogive.service.domain.results import submitting
from ogive.service.domain.results.decisions import Intent
from ogive.service.domain.results.issuing import Issuer
from ogive.service.domain.results.schemas import MarkOptions, MarksStored, Receipt
from ogive.service.domain.services import Services
from ogive.service.kit.files import writing
from ogive.service.kit.files.options import FileReport
from ogive.service.kit.files.upload import Upload
from ogive.service.kit.paging import Page, Paging
from ogive.service.kit.schema import Schema

_SHEET = "record_id", "item_id", "score"


class MarkFileOptions(MarkOptions, RecordFileOptions):
    dry_run: bool = Field(False, description="Report what would be stored, and store nothing.")


class MarksReport(FileReport, MarksStored):
    upload_id: str | None = Field(None, description="Null if nothing changed.")


class PendingMarks(Schema):
    """A record, and its items whose marks are still to come."""

    record_id: str
    item_ids: list[str]


def mark_sitting(
    services: Services, caller: Caller, bank_id: str, record_id: str, sent: Marks, replace: bool
) -> Receipt:
    """Give some of a record's pending responses their marks. The last one issues its score."""
    with services.changing(bank_id) as (connection, bank):
        queries.find(connection, bank, record_id)
        catalogue = services.scorers.catalogue(connection, bank)
        given = validation.check(
            from_json.submission([{"responses": sent["responses"]}], ""), catalogue
        )
        details = RecordDetails(
            [record_id], [None], [None], [None], lambda _: {"path": "responses"}
        )
        Marker(connection, services.scorers, services.outbox, caller, bank).mark(
            details, given, replace
        )
        issuer = Issuer(connection, services.scorers, bank)
        cases = issuer.read([queries.find(connection, bank, record_id)])
        (plan,) = issuer.plan(cases, Intent("marked"))  # only to say why there is no score
        receipt = submitting.receipt(plan, bank)
        is_known = queries.known_to(connection, bank, caller, [record_id])
        receipt.score = plan.case.shown if is_known else None
        return receipt


def upload_marks(
    services: Services, caller: Caller, bank_id: str, upload: Upload, options: MarkFileOptions
) -> MarksReport:
    """Store all the marks of a file or a JSON list, or none, and issue the scores that are due."""
    with services.reading(bank_id) as (connection, seen):
        catalogue = forms.catalogue(connection, seen)
    reading = partial(services.reading, bank_id)
    read = partial(batches.read, upload, services.settings, options, as_marks=True, reading=reading)
    batch = read(catalogue)
    with services.database.write(dry_run=options.dry_run) as connection:
        bank = banks.get(connection, seen.uuid, lock=True)
        if bank.items_revision != seen.items_revision:
            batch = read(forms.catalogue(connection, bank))
        number = uploads.begin(connection, bank, caller.key_id, None)
        marker = Marker(connection, services.scorers, services.outbox, caller, bank)
        done = marker.mark(batch.details, batch.sheets, options.replace, number)
        report = MarksReport(**dict(done), **batch.report.model_dump(exclude={"blanks", "notes"}))
        if done.records:
            counts = RecordsStored(created=0, replaced=done.records, unchanged=0)
            report.upload_id = uploads.finish(connection, number, counts)
        else:
            uploads.drop_repeat(connection, number, sa.false())
    if not caller.may("report", "read"):
        report.level_changes = []
    return report.model_copy(update={"dry_run": True, "upload_id": None} if options.dry_run else {})


def list_pending_marks(services: Services, bank_id: str, paging: Paging) -> Page[PendingMarks]:
    """List the records that wait for marks, oldest first."""
    with services.reading(bank_id) as (connection, bank):
        page = paging.fetch(connection, _waiting(bank), records.c.number, StoredRecord._make)
        return page.with_items(_awaited(page.items, items.catalogue(connection, bank)))


def export_pending_marks(services: Services, bank_id: str) -> Iterator[writing.Part]:
    """Write a sheet for raters, with a row for each awaited mark. It names no examinee."""
    with services.reading(bank_id) as (connection, bank):
        catalogue = items.catalogue(connection, bank)
        yield writing.heading(_SHEET, lambda name: float if name == "score" else str)
        for part in queries.records_in_parts(connection, _waiting(bank)):
            rows = [(r.record_id, item) for r in _awaited(part, catalogue) for item in r.item_ids]
            columns = dict(zip(_SHEET, zip(*rows, strict=True), strict=False))
            yield writing.Part(columns, len(rows))


def _waiting(bank: Bank) -> sa.Select[Any]:
    return queries.select(bank, records.c.pending, ~records.c.voided)


def _awaited(stored: Sequence[StoredRecord], catalogue: Catalogue) -> list[PendingMarks]:
    found = [PendingMarks(record_id=record.id, item_ids=[]) for record in stored]
    sheets = queries.sheets_of(stored)
    waits = sheets.outcome == PENDING
    for at, slot in zip(sheets.record[waits].tolist(), sheets.slot[waits].tolist(), strict=True):
        found[at].item_ids.append(catalogue.items[slot].id)
    return found
