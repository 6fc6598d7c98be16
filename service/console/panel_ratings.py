"""The part of a form in which an Angoff panel's spreadsheet sets a cut."""

from dataclasses import replace

from ogive.service.console.fields import Field, Section, derived_fields
from ogive.service.console.forms import Form
from ogive.service.domain.files.actions import read_ratings
from ogive.service.domain.files.ratings.schemas import RatingFileOptions, ReadRatings
from ogive.service.kit.errors import Fault, Faults, Invalid

_FILE = Field(
    "file",
    "An Angoff panel's ratings",
    "file",
    "A spreadsheet with a row or a column for each judge. It sets the first cut with no score.",
    is_own=True,
)
_UNITS = {
    "": "Work it out",
    "proportion": "Proportions",
    "percent": "Percentages",
    "points": "Points",
}
_WORDED = (
    Field("unit", "One-point items are rated in", choices=_UNITS),
    Field("partial_credit_unit", "Other items are rated in", choices=_UNITS),
    Field("judges_in", "Judges are in", choices={"": "Work it out"}),
    Field("round", "Round"),
    Field("judges", "Names that are judges", help="Despite a name such as Max."),
    Field("ignore", "Columns to leave out", help="A * stands for any text."),
    Field("skip_rows", "Rows to leave out", help="As in 2, 5-7."),
    Field("sheet", "Sheet"),
    Field("encoding", "Encoding"),
)
_OPTIONS = [replace(field, is_own=True) for field in derived_fields(RatingFileOptions, *_WORDED)]
SECTIONS = Section("", [_FILE]), Section("How to read the ratings", _OPTIONS, is_folded=True)


async def read(form: Form) -> ReadRatings | None:
    """Read the form's file, if it has one. Its faults are shown beside the file's field."""
    visit = form.visit
    if not (_FILE.name in form.fields and visit.posted and (upload := visit.posted.upload)):
        return None
    stated = {field.name: value for field in _OPTIONS if (value := form.value(field.name))}
    asking = visit.bank.id, upload, form.read(RatingFileOptions, stated)
    try:
        return await visit.services.helpers.run(0, read_ratings, *asking)
    except Invalid as problem:
        faults = Faults()
        for fault in problem.listed:
            faults.add(fault["code"], _worded(fault, form), {"path": _FILE.name})
        raise Invalid(faults.summary, faults) from None


def _worded(fault: Fault, form: Form) -> str:
    """Word a fault with its cell, and its cures by the fields that give them."""
    cell = ", ".join(f"{part} {fault.get(part)}" for part in ("row", "column") if part in fault)
    sentences = [f"In {cell}: " * bool(cell) + fault["message"]]
    for cure in fault.get("cures", ()):
        if field := form.fields.get(cure.option):
            form.mentioned.add(field.name)
            value = f" with “{field.choices.get(cure.value, cure.value)}”" if cure.value else ""
            sentences.append(f"Fill in “{field.label}”{value} {cure.when}.")
    return " ".join(sentences)
