"""Uploading, reading and exporting records. Issuing their scores is in `results`."""

from collections.abc import Iterator
from functools import partial
from operator import not_
from typing import Any

import sqlalchemy as sa
from pydantic import Field

from ogive.service.domain.access import audit
from ogive.service.domain.access.caller import Caller
from ogive.service.domain.banks import banks, items
from ogive.service.domain.banks.actions import save_items
from ogive.service.domain.banks.schemas import Bank
from ogive.service.domain.files.items.item_files import SentItems
from ogive.service.domain.files.responses import export
from ogive.service.domain.files.responses import uploads as batches
from ogive.service.domain.files.responses.options import RecordFileOptions
from ogive.service.domain.files.responses.uploads import RecordFileReport
from ogive.service.domain.forms import forms
from ogive.service.domain.personal_data import erasure
from ogive.service.domain.records import form_fit, queries, repeats, uploads
from ogive.service.domain.records.schemas import Record, RecordsStored
from ogive.service.domain.records.tables import records
from ogive.service.domain.results import undoing
from ogive.service.domain.results.schemas import StoreOptions, UploadUndone
from ogive.service.domain.results.submitting import Submitter
from ogive.service.domain.services import Services, bank_query
from ogive.service.kit.database import after_commit
from ogive.service.kit.files.options import SAMPLE
from ogive.service.kit.files.upload import Upload
from ogive.service.kit.files.writing import Format, Part
from ogive.service.kit.paging import Page, Paging


class UploadOptions(StoreOptions, RecordFileOptions):
    add_items: bool = Field(
        False, description="Create unknown items as standard ones. Needs the scope `admin`."
    )
    dry_run: bool = Field(False, description="Report what would be stored, and store nothing.")


class RecordsReport(RecordFileReport, RecordsStored):
    upload_id: str | None = Field(
        None,
        exclude_if=lambda given: given is None,
        description="If nothing changed, that of the upload that this one repeats, if any.",
    )
    responses: int | None = Field(
        None, exclude_if=lambda count: count is None, description="How many a dry run found."
    )
    added_items: list[str] = Field([], exclude_if=not_)
    keyed_items: list[str] = Field([], exclude_if=not_, description="These got `key_row`'s keys.")
    widened_items: list[str] = Field([], exclude_if=not_, description="These gained a score.")
    sample: list[Record] = Field([], exclude=True)  # of a dry run, as they would be stored


def upload_records(
    services: Services, caller: Caller, bank_id: str, upload: Upload, options: UploadOptions
) -> RecordsReport:
    """Store all the records of a file or a JSON list, or none. It issues no score."""
    if options.add_items:
        caller.require("admin")
    # Validate first and lock after, so that a large upload holds up other writers least.
    with services.reading(bank_id) as (connection, seen):
        catalogue = forms.catalogue(connection, seen)
    read = partial(
        batches.read,
        upload,
        services.settings,
        options,
        add_items=options.add_items,
        to_store=True,
        reading=partial(services.reading, bank_id),
    )
    batch = read(catalogue)
    if batch.digest and seen.record_count:
        with services.database.read() as connection:
            repeats.refuse(connection, seen, batch.digest, batch.sheets)
    with services.database.write(dry_run=options.dry_run) as connection:
        bank = banks.get(connection, seen.uuid, lock=True)
        if bank.items_revision != seen.items_revision:
            batch = read(forms.catalogue(connection, bank))
        changed = *batch.widened_items, *batch.new_items, *batch.keyed_items
        if edited := {item.id: item for item in changed}:
            caller.require("admin")
            save_items(connection, caller, bank, SentItems(list(edited.values())))
        if batch.report.form_id and bank.record_count and not options.replace:
            known = queries.by_id(connection, bank, batch.details.ids)
            form_fit.keep_stored(batch.sheets, batch.details.ids, known)
        form_id = options.form_id or batch.report.form_id
        number = uploads.begin(connection, bank, caller.key_id, form_id)
        submitter = Submitter(connection, services.scorers, services.outbox, caller, bank)
        outcome, held = submitter.store(batch.details, batch.sheets, options, number)
        stored = outcome.counts
        upload_id = (
            uploads.finish(connection, number, stored)
            if stored.created or stored.replaced or held
            else uploads.drop_repeat(
                connection, number, queries.named(bank.uuid, batch.details.ids)
            )
        )
        if stored.replaced:
            audit.record(
                connection, caller.key_id, "records.replaced", bank.id, count=stored.replaced
            )
        first = []
        if options.dry_run and (ids := batch.details.ids[:SAMPLE]):
            catalogue = items.catalogue(connection, bank)
            first = [queries.as_sent(queries.find(connection, bank, i), catalogue) for i in ids]
    return RecordsReport(
        **dict(stored),
        **dict(batch.report) | {"dry_run": options.dry_run},
        upload_id=None if options.dry_run else upload_id,
        responses=len(batch.sheets.slot) if options.dry_run else None,
        added_items=[item.id for item in batch.new_items],
        keyed_items=[item.id for item in batch.keyed_items],
        widened_items=[item.id for item in batch.widened_items],
        sample=first,
    )


def undo_upload(
    services: Services, caller: Caller, bank_id: str, upload_id: str, dry_run: bool
) -> UploadUndone:
    """Delete the records that an upload made, and restore those that it replaced."""
    with services.changing(bank_id, dry_run=dry_run) as (connection, bank):
        undone, made = undoing.undo(connection, services.scorers, services.outbox, bank, upload_id)
        erasure.discard(connection, bank, made)
        counts = undone.model_dump(include={"deleted", "restored"})
        audit.record(connection, caller.key_id, "upload.undone", bank.id, id=upload_id, **counts)
        after_commit(connection, services.database.empty_log)
    undone.dry_run = dry_run
    return undone


list_uploads = bank_query(uploads.page)


def list_records(
    services: Services, bank_id: str, examinee_id: str | None, paging: Paging
) -> Page[Record]:
    """List a bank's records, or one examinee's, as they were sent."""
    with services.reading(bank_id) as (connection, bank):
        catalogue = items.catalogue(connection, bank)
        return queries.page(connection, _selected(bank, examinee_id), catalogue, paging)


def export_records(
    services: Services,
    bank_id: str,
    examinee_id: str | None,
    with_voided: bool,
    file_format: Format,
) -> Iterator[Part]:
    """Yield a bank's records, or one examinee's, as a long file that uploads again."""
    with services.reading(bank_id) as (connection, bank):
        query = _selected(bank, examinee_id).where(sa.true() if with_voided else ~records.c.voided)
        catalogue = items.catalogue(connection, bank)
        attributes = sorted(bank.attribute_names)
        yield from export.to_table(connection, query, catalogue, attributes, file_format)


def _selected(bank: Bank, examinee_id: str | None) -> sa.Select[Any]:
    return queries.select(bank, *([records.c.examinee_id == examinee_id] if examinee_id else []))


def get_record(services: Services, bank_id: str, record_id: str, revision: int | None) -> Record:
    """Read a record as it was sent, at its latest revision or at an earlier one."""
    with services.reading(bank_id) as (connection, bank):
        latest = queries.find(connection, bank, record_id)
        record = queries.revision(connection, latest, revision or latest.revision)
        return queries.as_sent(record, services.scorers.catalogue(connection, bank))
