"""The words and the order of each upload's options. An option that is not here comes last."""

from collections.abc import Mapping
from dataclasses import replace

from pydantic import BaseModel

from ogive.service.console import words
from ogive.service.console.fields import Field, Section, derived, one_of
from ogive.service.domain.overview import Choices

# The options under each title, by name. The last title also takes all the others.
Layout = Mapping[str, str]

RECORDS = {
    "": "file form_id blanks add_items hold",
    "Columns": "examinee_column id_columns attributes ignore keep_columns header "
    "taken_at_column form_column item_columns scheduled_column item_column correct_column "
    "answer_column",
    "Codes and keys": "cells omitted not_given not_reached pending right wrong key_row "
    "marking open_answers",
    "Rows, dates and other options": "",
}
MARKS = {"": "file replace", "Columns and other options": ""}
ITEMS = {"": "file", "Columns and other options": ""}
PARAMETERS = {"": "file model mean sd same_scale_as", "Columns and other options": ""}

_NOT_ASKED = ("dry_run", "version", "activate", "new_scale")
_UNSTATED = {"": "As the file says"}
_BLANKS = {
    "": "Work it out, and ask me if it is unclear",
    "omitted=": "Skipped, and scored as wrong",
    "not_given=": "Not given, and left out",
    "not_reached=": "Not reached",
}
_CELLS = {"": "Work it out", "scores": "Right or wrong", "answers": "Answers", "points": "Points"}
_MARKING = {"any": "Any one of them is right", "all": "All are needed"}
_FITS = {"tam.mml": "TAM's tam.mml", "GPCM": "TAM's GPCM", "logits": "Measures in logits"}
_SCORES = {"points": "Points as they stand", "shares": "Shares of the item's points"}
_FORMATS = "CSV, Excel, OpenDocument, JSON, Parquet, QTI or text."
_WORDED = (
    Field("file", "File", "file", _FORMATS, required=True, is_own=True),
    Field("blanks", "An empty cell is", "select", choices=_BLANKS, is_own=True),
    Field("add_items", "Add the items that the bank lacks"),
    Field("hold", "Hold the scores", help="None is issued until you release it."),
    Field("hold_reason", "Hold them for a reason", help="They then stay out of calibrations."),
    Field("examinee_column", "Column of candidate ids"),
    Field("id_columns", "Columns that name a record"),
    Field("attributes", "Columns to keep as attributes", help="Such as name or site."),
    Field("taken_at_column", "Column of dates"),
    Field("form_column", "Column of forms"),
    Field("item_columns", "Pattern of the item columns", help="As in Points{item}."),
    Field("scheduled_column", "Column of DOMC key positions"),
    Field("correct_column", "Column of scores", help="With a row for each response."),
    Field("answer_column", "Column of answers", help="With a row for each response."),
    Field("cells", "Cells hold", choices=_CELLS),
    Field("omitted", "Codes for skipped"),
    Field("not_given", "Codes for not given"),
    Field("not_reached", "Codes for not reached"),
    Field("pending", "Codes for not yet marked"),
    Field("right", "Codes for right"),
    Field("wrong", "Codes for wrong"),
    Field("open_answers", "Take every other cell as an answer"),
    Field("model", "Model", choices=_UNSTATED | words.MODELS),
    Field("mean", "Mean ability", help="Of the calibration, unless the file states it."),
    Field("sd", "SD of ability"),
    Field(
        "form", "The logit is", choices=_UNSTATED | {"irt": "a(θ − b)", "slope_intercept": "aθ + d"}
    ),
    Field("scaling", "Scaling constant", help="1.702, if the source uses it."),
    Field("partial_credit", "Model of items with steps", choices=_UNSTATED | words.MODELS),
    Field("family", "Shape of ability", choices=_UNSTATED),
    Field("item_column", "Column of item ids"),
    *(Field(f"{name}_column", f"Column of {name}") for name in "abc"),
    Field("key_column", "Column of keys"),
    Field("domain_column", "Column of domains"),
    Field("status_column", "Column of statuses"),
    Field("max_score_column", "Column of points"),
    Field("ignore", "Columns to leave out", help="A * stands for any text."),
    Field("keep_columns", "Columns that are items", help="Although they look like something else."),
    Field("header", "Names for a file with no header", help="As in id,q{n}."),
    Field("same_questions", "Each Moodle column is one question", help="None was random."),
    Field("incomplete", "Store records that lack items of their form"),
    Field("fitted_as", "Fitted as", choices=_UNSTATED | _FITS),
    Field("scores_are", "QTI scores are", choices=_UNSTATED | _SCORES),
    Field("fixed_width", "Positions of fixed columns", help="As in id:1-5,responses:12-23."),
    Field("key_row", "Row with the keys"),
    Field("marking", "With several keys", choices=_MARKING),
    Field("skip_rows", "Rows to leave out", help="As in 2, 5-7."),
    Field("keep_rows", "Rows to keep", help="Although they look like keys or totals."),
    Field("date_format", "Format of dates", help="As in %d/%m/%Y."),
    Field("time_zone", "Time zone", help="As in Europe/London."),
    Field("id_prefix", "Prefix for record ids", help="For a file that has none."),
    Field("replace", "Replace records that differ", help="They keep their scores for now."),
)


def sections(shape: type[BaseModel], layout: Layout, choices: Choices) -> list[Section]:
    """Make the form for an upload, with a field for each option in its schema."""
    forms = one_of(choices.forms, _UNSTATED[""])
    scales = one_of(choices.versions, "None: it is a new scale")
    fields = {
        "form_id": Field("form_id", "Form", choices=forms),
        "same_scale_as": Field("same_scale_as", "On the scale of version", choices=scales),
        **{field.name: field for field in _WORDED},
    }
    if layout is MARKS:
        fields["replace"] = Field("replace", "Change marks that have been given")
    fields |= {name: Field(name) for name in shape.model_fields if name not in fields}
    hidden = {*_NOT_ASKED, *["form_id"] * (len(forms) == 1)}
    *placed, last = (
        Section(
            title, [fields.pop(n) for n in names.split() if n not in hidden], is_folded=bool(title)
        )
        for title, names in layout.items()
    )
    rest = [fields[name] for name in fields if name in shape.model_fields.keys() - hidden]
    return derived(shape, [*placed, replace(last, fields=[*last.fields, *rest])])
