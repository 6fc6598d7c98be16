"""Changing many records at once: holding or voiding a choice of them, and undoing an upload."""

from dataclasses import replace

from fastapi import Response

from ogive.service.console import forms, job_fields, passes
from ogive.service.console.fields import Field, Section, derived
from ogive.service.console.forms import Form
from ogive.service.console.pages.records import HOLD_REASON, NOTE
from ogive.service.console.routing import ADMIN, BANK, READER, Pages
from ogive.service.console.visits import Visit
from ogive.service.console.words import count
from ogive.service.domain import workloads
from ogive.service.domain.banks.actions import delete_items, list_unused_items
from ogive.service.domain.candidates import list_first_uploaded
from ogive.service.domain.overview import get_choices
from ogive.service.domain.records.actions import list_uploads, undo_upload
from ogive.service.domain.results.actions import change_records
from ogive.service.domain.results.schemas import RecordChange

pages = Pages(BANK)

RECOGNISED_BY = 5  # records of an upload
ACTIONS = {"hold": "Hold", "release": "Release", "void": "Void", "reinstate": "Reinstate"}
UNUSED = Field(
    "items",
    "Items to delete",
    "ids",
    "The unused ones that have no key or domain are filled in. Take out any that you want.",
    required=True,
)
REASON = replace(
    HOLD_REASON,
    help=f"{HOLD_REASON.help} A release frees only the holds with this reason, or else those with "
    "none.",
)


@pages("form", "/change-records", ADMIN)
async def change(visit: Visit) -> Response:
    """Preview holding, releasing, voiding or reinstating chosen records, and do it if confirmed."""
    services, bank, helpers = visit.services, visit.bank, visit.services.helpers
    which = job_fields.records(bank, await helpers.run(0, get_choices, bank.id))
    sections = [
        Section("", [Field("action", "What to do", choices=ACTIONS), REASON, NOTE]),
        Section(which.title, which.fields, "By default, all."),
    ]
    form, found, lost = Form(visit, derived(RecordChange, sections)), None, 0
    if form.is_sent:
        with form.checking():
            data = form.data()
            if data["action"] == "release" and "reason" in data:
                data["hold_reason"] = data.pop("reason")
            asked = form.read(RecordChange, data)
            size = await workloads.EACH_RECORD.size(services, bank.id)
            asked.dry_run = True
            found = await helpers.run(size, change_records, visit.caller, bank.id, asked)
            if form.confirms(asked, found):
                asked.dry_run, asked.keep_passes = False, passes.are_kept(visit) or None
                done = await helpers.run(size, change_records, visit.caller, bank.id, asked)
                return visit.redirect(visit.at("candidates", done="changed", n=done.changed))
            changes = found.level_changes
            lost = await helpers.in_thread(lambda: passes.lost(visit, changes))
    return form.page("record_changes.html", found=found, lost=lost, actions=ACTIONS)


@pages("page", "/uploads", READER)
def uploads(visit: Visit) -> Response:
    """List the bank's uploads of records."""
    listing = list_uploads(visit.services, visit.bank.id, visit.paging())
    return visit.page("uploads.html", listing=listing)


@pages("form", "/uploads/{id}/undo", ADMIN)
async def undo(visit: Visit) -> Response:
    """Show what undoing an upload would do, and undo it once that is confirmed."""
    helpers, asking = visit.services.helpers, (visit.caller, visit.bank.id, visit.step("id"))
    size = await workloads.EACH_RECORD.size(visit.services, visit.bank.id)
    form, found = forms.simple_form(visit), await helpers.run(size, undo_upload, *asking, True)
    if form.confirms(found):
        await helpers.run(size, undo_upload, *asking, False)
        return visit.redirect(visit.at("uploads", done="undone"))
    lead = (
        f"This deletes {count(found.deleted, 'record')} that the upload made, with "
        f"{count(found.scores_deleted, 'issued score')}. It restores "
        f"{count(found.restored, 'record')} that it replaced."
    )
    if found.replaced_since:
        lead += f" It leaves {count(found.replaced_since, 'record')} sent again since."
    return form.page(
        title="Undo the upload",
        lead=f"{lead} Any items that it added stay in the bank. Its first records are below.",
        affected=await helpers.run(0, list_first_uploaded, *asking, RECOGNISED_BY),
        level_changes=found.level_changes,
        button="Undo the upload",
        is_grave=True,
        back=visit.at("uploads"),
    )


@pages("form", "/unused-items", ADMIN)
async def delete_unused_items(visit: Visit) -> Response:
    """Delete items that nothing refers to, such as those that a wrong file left behind."""
    helpers, bank = visit.services.helpers, visit.bank
    size = await workloads.EACH_RECORD.size(visit.services, bank.id)
    unused = [] if visit.posted else await helpers.run(size, list_unused_items, bank.id)
    # One with a key or a domain is likely to have come from a file of items, and to be wanted.
    bare = [item.id for item in unused if not (item.answer_keys or item.domain or item.domc)]
    (others,) = UNUSED.written(sorted({item.id for item in unused} - {*bare}))
    field = replace(UNUSED, help=UNUSED.help + (others and f" These are unused too: {others}."))
    form = forms.simple_form(visit, field, initial={UNUSED.name: bare})
    if form.is_sent:
        with form.checking():
            await helpers.run(size, delete_items, visit.caller, bank.id, form.data()["items"])
            return visit.redirect(visit.at("items", done="saved"))
    return form.page(
        title="Delete unused items",
        lead="Only an item that no record, form, calibration or version has can be deleted, so no "
        "score can change.",
        button="Delete these items",
        is_grave=True,
        back=visit.at("items"),
    )
