"""Banks and their items."""

from collections.abc import Iterator, Sequence
from operator import not_

import sqlalchemy as sa
from pydantic import Field

from ogive.service.domain.access import audit, keys
from ogive.service.domain.access.caller import Caller
from ogive.service.domain.banks import banks, items
from ogive.service.domain.banks.catalogue import Catalogue
from ogive.service.domain.banks.schemas import Bank, BankChange, Item, ItemsSaved, NewBank
from ogive.service.domain.calibrations.schemas import Calibration
from ogive.service.domain.files.items import item_files
from ogive.service.domain.files.items.item_files import ItemFileOptions, SentItems
from ogive.service.domain.files.qti.documents import Notes
from ogive.service.domain.files.qti.packages import Package
from ogive.service.domain.forms import forms
from ogive.service.domain.jobs import jobs
from ogive.service.domain.records import queries
from ogive.service.domain.services import Services, bank_query
from ogive.service.domain.versions import activation, versions
from ogive.service.kit.database import after_commit
from ogive.service.kit.errors import Conflict
from ogive.service.kit.files.options import SAMPLE, FileReport
from ogive.service.kit.files.upload import Upload
from ogive.service.kit.files.writing import Part
from ogive.service.kit.paging import Page, Paging


class ItemsReport(FileReport, ItemsSaved):
    added_forms: list[str] = Field([], exclude_if=not_, description="The tests of a QTI package.")
    notes: Notes = Field([])
    sample: list[Item] = Field([], exclude=True)  # with the fields that the file states


def create_bank(services: Services, caller: Caller, new: NewBank) -> Bank:
    """Make a bank with its first items, and refuse an id that is taken."""
    with services.database.write() as connection:
        bank = banks.create(connection, new.id, new.title)
        items.save(connection, bank, new.items)
        audit.record(connection, caller.key_id, "bank.created", bank.id, items=bank.item_count)
    return bank


def list_banks(services: Services, caller: Caller, paging: Paging) -> Page[Bank]:
    """Read a page of the banks that the caller may use."""
    with services.database.read() as connection:
        return banks.page(connection, caller.banks, paging)


def update_bank(services: Services, caller: Caller, bank_id: str, change: BankChange) -> Bank:
    """Change the fields of a bank that the request states."""
    with services.changing(bank_id) as (connection, bank):
        if changes := change.model_dump(exclude_unset=True):
            banks.update(connection, bank, **changes)
            audit.record(connection, caller.key_id, "bank.updated", bank.id, **changes)
    return bank


def delete_bank(services: Services, caller: Caller, bank_id: str, confirm: str | None) -> None:
    """Delete a bank and all that it holds, and revoke the keys that had no other bank."""
    with services.changing(bank_id) as (connection, bank):
        banks.delete(connection, bank, confirm)
        audit.record(connection, caller.key_id, "bank.deleted", bank.id, records=bank.record_count)
        for key_id in keys.forget_bank(connection, bank.id):
            audit.record(connection, caller.key_id, "key.revoked", None, key=key_id)
        after_commit(connection, services.database.empty_log)


def upload_items(
    services: Services, caller: Caller, bank_id: str, upload: Upload, options: ItemFileOptions
) -> ItemsReport:
    """Add or update the items that a file or a JSON list states, and a package's forms."""
    sent = item_files.read(upload, options, services.settings.max_json_bytes)
    with services.changing(bank_id, dry_run=options.dry_run) as (connection, bank):
        if isinstance(sent, Package):
            report = _save_package(connection, caller, bank, sent)
        else:
            saved = save_items(connection, caller, bank, sent)
            report = ItemsReport(**dict(saved), **dict(sent.report), sample=[*sent.items[:SAMPLE]])
    return report.model_copy(update={"dry_run": options.dry_run})


def _save_package(
    connection: sa.Connection, caller: Caller, bank: Bank, package: Package
) -> ItemsReport:
    own, new_forms = package.changes_to(forms.catalogue(connection, bank))
    sent = SentItems(own, lambda at, _: package.places[own[at].id])
    saved = save_items(connection, caller, bank, sent)
    for form in new_forms:
        forms.save(connection, bank, form)
        audit.record(connection, caller.key_id, "form.saved", bank.id, **form.model_dump())
    added = [form.id for form in new_forms]
    return ItemsReport(**dict(saved), added_forms=added, notes=package.notes, sample=own[:SAMPLE])


def save_item(services: Services, caller: Caller, bank_id: str, item: Item) -> None:
    """Add or update one item. Errors name only its field, as a form needs."""
    with services.changing(bank_id) as (connection, bank):
        save_items(connection, caller, bank, SentItems([item], lambda _, field: {"path": field}))


def save_items(
    connection: sa.Connection, caller: Caller, bank: Bank, sent: SentItems
) -> ItemsSaved:
    """Add or update items in a locked bank, and log any change.

    It refuses new keys for an item that the active version marks.
    """
    activation.protect_active_keys(connection, bank, sent.items, sent.place)
    saved = items.save(
        connection, bank, sent.items, lambda: queries.slots_in_use(connection, bank), sent.place
    )
    if saved.created or saved.updated:
        changes = [item.model_dump(exclude_unset=True) for item in sent.items]
        audit.record(connection, caller.key_id, "items.saved", bank.id, items=changes)
    return saved


def get_catalogue(services: Services, bank_id: str) -> Catalogue:
    """Give a bank's items and forms, from the cache if they have not changed."""
    with services.reading(bank_id) as (connection, bank):
        return services.scorers.catalogue(connection, bank)


def export_items(services: Services, bank_id: str) -> Iterator[Part]:
    """Write a bank's items as a table that uploads again."""
    catalogue = get_catalogue(services, bank_id)
    return item_files.to_table([catalogue.items[slot] for slot in catalogue.slots.values()])


def delete_items(services: Services, caller: Caller, bank_id: str, item_ids: Sequence[str]) -> None:
    """Delete items, unless a form, another item, a version, a record or a calibration has one."""
    with services.changing(bank_id) as (connection, bank):
        for item_id in (item_ids := list(dict.fromkeys(item_ids))):
            items.find(connection, bank, item_id)
        for user, used in _users(connection, bank):
            if kept := next((item_id for item_id in item_ids if item_id in used), None):
                raise Conflict(
                    f"{kept!r} cannot be deleted, since {user} has it. Retire it instead."
                )
        for item_id in item_ids:
            items.delete(connection, banks.get(connection, bank.uuid), item_id)
            audit.record(connection, caller.key_id, "item.deleted", bank.id, id=item_id)


def list_unused_items(services: Services, bank_id: str) -> list[Item]:
    """List the items that nothing refers to, and that can therefore be deleted."""
    with services.reading(bank_id) as (connection, bank):
        used = set[str]().union(*(own for _, own in _users(connection, bank)))
        catalogue = items.catalogue(connection, bank)
    return [catalogue.items[at] for item_id, at in catalogue.slots.items() if item_id not in used]


def _users(connection: sa.Connection, bank: Bank) -> Iterator[tuple[str, set[str]]]:
    """Name each thing that refers to items, with their ids, from the cheapest to search."""
    catalogue = forms.catalogue(connection, bank)
    for form_id, form in catalogue.forms.items():
        yield f"the form {form_id!r}", {*form.counted, *form.pretest}
    for item in catalogue.items:
        yield f"the list of enemies of {item.id!r}", set(item.enemies or ())
    for version in versions.every(connection, bank):
        yield (
            f"version {version.version}",
            {*(i.id for i in version.items), *version.excluded_items},
        )
    responded = queries.slots_in_use(connection, bank).responded
    yield "a stored record", {item_id for item_id, at in catalogue.slots.items() if at in responded}
    for job in jobs.every(connection, Calibration, bank):
        if job.result:
            yield f"the calibration {job.id}", {curve.item_id for curve in job.result.curves}


list_items = bank_query(items.page)
get_item = bank_query(items.find)
