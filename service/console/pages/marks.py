"""Late marks: the sheet for raters, and typing in those of one record."""

from fastapi import Response
from pydantic_core import to_json

from ogive.service.console import forms, words
from ogive.service.console.fields import Field
from ogive.service.console.routing import ADMIN, BANK, READER, Pages
from ogive.service.console.visits import Visit
from ogive.service.domain.banks.actions import get_catalogue
from ogive.service.domain.banks.schemas import Item
from ogive.service.domain.candidates import get_candidate
from ogive.service.domain.marks.actions import MarkFileOptions, upload_marks
from ogive.service.domain.records.actions import get_record
from ogive.service.kit.errors import Invalid
from ogive.service.kit.files.upload import Upload
from ogive.service.kit.spools import spool
from ogive.service.web import exports

pages = Pages(BANK)


@pages("page", "/marks.csv", READER)
async def download_pending_marks(visit: Visit) -> Response:
    """Download the sheet on which raters give the awaited marks."""
    return await exports.pending_marks(visit.services, visit.bank.id)


@pages("form", "/records/{id}/mark", ADMIN)
def mark(visit: Visit) -> Response:
    """Ask for the marks that a record awaits, and store those that are chosen."""
    candidate = get_candidate(*visit.asking, record_id := visit.step("id"))
    record = get_record(visit.services, visit.bank.id, record_id, None)
    catalogue = get_catalogue(visit.services, visit.bank.id)
    slots = [catalogue.slots[each["item_id"]] for each in record.responses if "pending" in each]
    # By slot, so that no mark goes to another item if someone else has marked meanwhile.
    awaited = {f"mark{slot}": catalogue.items[slot] for slot in slots}
    form = forms.simple_form(visit, *(_field(name, item) for name, item in awaited.items()))
    if form.is_sent:
        with form.checking():
            chosen = form.data()
            if not chosen or any(chosen[name] not in form.fields[name].choices for name in chosen):
                raise Invalid("Choose at least one of the marks that are awaited.")
            issued = _store(visit, {awaited[name].id: float(chosen[name]) for name in chosen})
            return visit.redirect(visit.at("records", record_id, done="marks", n=issued))
    lead = "Its last mark issues its score, unless it is held. To undo a mark, go to Uploads."
    return form.page(
        title=f"Mark record {record_id}",
        lead=lead if awaited else "None of its marks is awaited.",
        affected=[candidate],
        button="Store the marks",
        back=visit.at("records", record_id),
    )


def _field(name: str, item: Item) -> Field:
    choices = {repr(float(score)): words.points(score) for score in item.possible_scores}
    label = f"{item.id}, out of {words.points(item.max_score)}"
    return Field(name, label, "select", choices={"": "Not yet marked"} | choices)


def _store(visit: Visit, given: dict[str, float]) -> int:
    """Store marks as an upload, since that can be undone, and count the scores that are issued."""
    responses = [{"item_id": item_id, "score": score} for item_id, score in given.items()]
    body = to_json({"records": [{"id": visit.step("id"), "responses": responses}]})
    with spool() as (_, path):
        upload = Upload(path, "application/json", path.write_bytes(body), len(body))
        return upload_marks(*visit.asking, upload, MarkFileOptions()).issued
