"""Uploading a file of any kind: read it, answer its questions, and then store it.

The server keeps nothing between the steps. The browser sends the file each time.
"""

from collections.abc import Callable
from typing import Any, NamedTuple
from urllib.parse import parse_qsl

from fastapi import Response
from pydantic import BaseModel

from ogive.service.console import questions, upload_fields
from ogive.service.console.forms import Form
from ogive.service.console.routing import ADMIN, BANK, Pages
from ogive.service.console.visits import Visit
from ogive.service.domain.banks.actions import upload_items
from ogive.service.domain.files.items.item_files import ItemFileOptions
from ogive.service.domain.marks.actions import MarkFileOptions, upload_marks
from ogive.service.domain.overview import get_choices
from ogive.service.domain.records.actions import UploadOptions, upload_records
from ogive.service.domain.versions.actions import ImportOptions, import_version
from ogive.service.kit.errors import Conflict, Invalid, NotFound

pages = Pages(BANK)


class Kind(NamedTuple):
    title: str
    lead: str
    shape: type[BaseModel]
    layout: upload_fields.Layout
    act: Callable[..., Any]
    after: Callable[[Visit, Any], str]


KINDS = {
    "records": Kind(
        "Upload responses",
        "A row for each candidate and a column for each item, or a row for each response.",
        UploadOptions,
        upload_fields.RECORDS,
        upload_records,
        lambda visit, report: visit.at(done="records", n=report.created + report.replaced),
    ),
    "marks": Kind(
        "Upload marks",
        "Marks for pending responses, by record and item. A record's last one issues its score.",
        MarkFileOptions,
        upload_fields.MARKS,
        upload_marks,
        lambda visit, report: visit.at(done="marks", n=report.issued),
    ),
    "items": Kind(
        "Upload items",
        "A row for each item, with its id and any of its key, domain, status and points.",
        ItemFileOptions,
        upload_fields.ITEMS,
        upload_items,
        lambda visit, report: visit.at(done="items", n=report.created + report.updated),
    ),
    "parameters": Kind(
        "Import parameters",
        "A row for each curve, as ogive or R's mirt writes it. They become a draft version.",
        ImportOptions,
        upload_fields.PARAMETERS,
        import_version,
        lambda visit, made: visit.at("versions", made.version, done="published", n=made.version),
    ),
}


@pages("file", "/upload/{kind}", ADMIN)
async def upload(visit: Visit) -> Response:
    """Try a file as a dry run, show how it was read or ask about it, and store it if confirmed."""
    if (kind := KINDS.get(visit.step("kind"))) is None:
        raise NotFound("There is no page at this address.")
    services, bank, posted = visit.services, visit.bank, visit.posted
    choices = await services.helpers.run(0, get_choices, bank.id)
    sections = upload_fields.sections(kind.shape, kind.layout, choices)
    form = Form(visit, sections, {"add_items": not bank.item_count})
    answers = list(dict.fromkeys(questions.answers_in(posted.values))) if posted else []
    report, asked = None, []
    if posted:
        with form.checking():
            if posted.upload is None:
                raise Invalid.at("file", "missing", "Choose the file.")
            data = _options(form, kind.shape, [*answers, form.text("blanks")])
            is_confirmed = form.confirms(posted.file_digest, data, bank.items_revision)
            options = form.read(kind.shape, data | {"dry_run": not is_confirmed})
            asking = visit.caller, bank.id, posted.upload, options
            try:
                report = await services.helpers.run(0, kind.act, *asking)
            except (Invalid, Conflict) as problem:
                asked = questions.ask(problem, form, answers)
            else:
                if is_confirmed:
                    return visit.redirect(kind.after(visit, report))
    return form.page(
        "upload.html",
        kind=kind,
        report=report,
        questions=asked,
        answers={answer: questions.in_words(answer, form) for answer in answers},
    )


def _options(form: Form, shape: type[BaseModel], answers: list[str]) -> dict[str, Any]:
    """Add the answers to the form's options. Each is a piece of a query, such as `omitted=9`."""
    data = form.data()
    for name, value in parse_qsl("&".join(answers), keep_blank_values=True):
        if (field := form.fields.get(name)) and not field.is_own:
            data[name] = [*data.get(name, ()), value] if field.kind == "list" else value
    return data | ({"activate": False} if shape is ImportOptions else {})
