"""Item parameters as files, in and out."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
from pydantic import Field, ValidationError

from ogive.engine.points import MAX_SCORE
from ogive.service.domain.banks.catalogue import Catalogue
from ogive.service.domain.banks.schemas import MAX_ITEMS, MAX_OPTIONS
from ogive.service.domain.files.items.item_files import ITEM_ID, item_column
from ogive.service.domain.files.parameters import columns, doubts, flexmirt
from ogive.service.domain.files.parameters.columns import LOCATIONS, CurveColumns, Row, StepSeries
from ogive.service.domain.files.parameters.corrected import correction_cells, read_corrections
from ogive.service.domain.files.parameters.options import SETTINGS, CurveFileOptions, settings
from ogive.service.domain.files.parameters.terms import BadCurve, CurveConverter
from ogive.service.domain.versions.carried_corrections import Corrections
from ogive.service.domain.versions.drafts import CurvePlace, in_json
from ogive.service.domain.versions.model_names import ModelName
from ogive.service.domain.versions.schemas import Curve, Population
from ogive.service.kit.errors import Described, Faults, Invalid, Place, TooLarge
from ogive.service.kit.files import names, writing
from ogive.service.kit.files.options import FileReport
from ogive.service.kit.files.reading import SentFile
from ogive.service.kit.files.table import Column, Table
from ogive.service.kit.files.upload import Upload
from ogive.service.kit.schema import example

_LABELS = ("name", "label")  # of items, in Winsteps and flexMIRT


class ParameterSet(Corrections):
    """A model's parameters and any corrections of items. It has no scale or cuts."""

    model_config = example(
        {
            "model": "rasch",
            "population": {"mean": 0, "sd": 1},
            "curves": [{"item_id": "q18", "scheduled_options": k, "b": k / 2} for k in range(1, 5)],
        }
    )

    model: ModelName
    population: Population
    curves: list[Curve] = Field(min_length=1)


@dataclass
class SentCurves:
    parameters: ParameterSet
    place: CurvePlace = in_json
    report: FileReport = field(default_factory=FileReport)
    counts_categories: bool = False  # as other programs do, where our steps count points

    def fit_to(self, catalogue: Catalogue) -> None:
        """Check a table's curves against their items' scores, which the reader did not know."""
        faults = Faults()
        for at, curve in enumerate(self.parameters.curves if self.place is not in_json else ()):
            slot = catalogue.slots.get(curve.item_id)
            scores = (0, 1) if slot is None else catalogue.items[slot].possible_scores
            if list(scores) == [0, 1] and curve.model == self.parameters.model:
                curve.model = None  # the default, so that a replay matches what 0.1.0 was sent
            is_renumbered = list(scores) != list(range(len(scores)))
            if self.counts_categories and is_renumbered and curve.model in ("pcm", "gpcm"):
                message = (
                    f"{curve.item_id!r} skips some scores or has fractions, but other programs "
                    "number an item's scores 0, 1, 2 and so on. Give the item those scores, or "
                    "send its curve as JSON, with steps in the item's own points."
                )
                faults.add("invalid_curve", message, self.place(at, "steps"))
        faults.raise_any()


def read(upload: Upload, options: CurveFileOptions, max_json_bytes: int) -> SentCurves:
    """Read curves from JSON, from a table in the usual programs' terms, or from flexMIRT."""
    sent_file = SentFile(upload, options)
    if sent_file.is_document("curves") or sent_file.first_line_has("curves"):
        if options.scaling != 1 or options.form == "slope_intercept":
            raise Invalid("JSON gives a and b for the logit a(θ − b), with no scaling constant.")
        return SentCurves(sent_file.document(ParameterSet, max_json_bytes))
    if is_flexmirts := flexmirt.is_parameter_file(sent_file.data):
        is_rasch = options.model in ("rasch", "pcm")
        table = sent_file.trimmed(flexmirt.read(sent_file.data, options.skip_rows, is_rasch))
    else:
        is_id = names.knowing([*ITEM_ID, "entry", *_LABELS])
        table = sent_file.table(lambda name: is_id(name) or columns.is_parameter(name))
    if len(table) > MAX_ITEMS * MAX_OPTIONS:
        raise TooLarge(f"A version holds at most {MAX_ITEMS * MAX_OPTIONS:,} curves.")
    if not len(table):
        raise table.refuse("no_rows", "There are no curves below the header.", table.columns[0])
    sent = _read_table(table, options)
    sent.counts_categories |= is_flexmirts
    return sent


def _read_table(table: Table, options: CurveFileOptions) -> SentCurves:
    named = None if table.find(ITEM_ID) else table.find(_LABELS)
    ids = item_column(table, options.item_column or (named.label if named else None))
    corrections = read_corrections(table, ids)
    model, population, models = settings(table, options)
    found = CurveColumns(table, options)
    if found.stem != "par" or not any(models):
        found.require({own or model for own in models})
    doubts.ask_how_fitted(found)
    doubts.ask_if_constant(found)
    stated = [
        row | {"item_id": item_id} | ({"model": own} if own else {})
        for row, item_id, own in zip(found.rows(), table.cells(ids, str), models, strict=True)
    ]
    _refuse_uncalibrated(table, ids, stated)
    table.faults.raise_any()
    # A curve may be listed again for each booklet that has its item.
    rows = list({repr(row): (at, row) for at, row in enumerate(stated)}.values())
    series, labels = found.series, found.labels | {"item_id": ids.label}
    if labels["b"] == "xsi" and not found.steps and ids.matches(r".+_Cat\d{1,2}").all():
        rows, series = _by_item(rows), StepSeries("difficulty", "gpcm")

    def place(at: int | None, name: str) -> Place:
        row = {} if at is None else {"row": int(table.row_numbers[rows[at][0]])}
        return {**row, "column": labels.get(name, name)}

    converter, curves = CurveConverter(model, options, series), []
    for at, (_, row) in enumerate(rows):
        try:
            curves.append(Curve.model_validate(converter.curve(**row)))
        except ValidationError as error:
            table.faults.add_validation(error.errors(), lambda path: place(at, str(path[0])))  # noqa: B023
        except BadCurve as bad:
            name, message, *cures = bad.args
            table.faults.add("invalid_curve", message, place(at, name), *cures)
    table.faults.raise_any()
    parameters = ParameterSet(model=model, population=population, curves=curves, **corrections)
    return SentCurves(parameters, place, table.report(), series is not None)


def _by_item(rows: list[tuple[int, Row]]) -> list[tuple[int, Row]]:
    """Join an item's rows, since TAM's xsi has one for each step, as in q1_Cat2."""
    items: dict[str, tuple[int, Row]] = {}
    for at, row in rows:
        item_id, _, step = row["item_id"].rpartition("_Cat")
        _, own = items.setdefault(item_id, (at, {"item_id": item_id, "series": [None] * MAX_SCORE}))
        own["series"][int(step) - 1] = row["xsi"]
    return list(items.values())


def _refuse_uncalibrated(table: Table, ids: Column, rows: list[Row]) -> None:
    """Add a fault for each item with no location, or with Winsteps' status for one left out."""
    lacking = np.array([LOCATIONS.isdisjoint(row) for row in rows])
    if table.columns[0].name.upper().endswith("ENTRY") and (status := table.take(["st", "status"])):
        lacking |= status.matches(r"-([2-9]|\d\d)")
    table.faults.raise_any()  # since a cell that was refused gives no location either

    def describe(row: int) -> Described:
        table.faults.advise(cure := table.skipping(row, "to leave it out of the version"))
        return f"{ids.at(row)!r} has no parameters.", table.place(row, ids), cure

    table.faults.add_each("invalid_curve", np.flatnonzero(lacking), describe)


def to_csv(parameters: ParameterSet) -> Iterator[writing.Part]:
    """Write curves as CSV, with the model and population in each row so that it needs no option."""
    given = {"model": parameters.model, **dict(parameters.population)}
    common = {name: given[option] for option, (name, _) in SETTINGS.items()}
    rows = [c.model_dump() | {"model": c.model or parameters.model} for c in parameters.curves]
    corrected = correction_cells(parameters)
    return writing.from_rows([[row | common | corrected.get(row["item_id"], {}) for row in rows]])
