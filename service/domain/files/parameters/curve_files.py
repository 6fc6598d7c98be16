"""Item parameters as files, in and out."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple, Protocol

import numpy as np
from pydantic import Field, ValidationError

from ogive import engine
from ogive.engine.points import MAX_SCORE
from ogive.service.domain.banks.catalogue import Catalogue
from ogive.service.domain.banks.schemas import MAX_ITEMS, MAX_OPTIONS
from ogive.service.domain.files.items.item_files import ITEM_ID, item_column
from ogive.service.domain.files.parameters import doubts, flexmirt
from ogive.service.domain.files.parameters.columns import CurveColumns, StepSeries, is_parameter
from ogive.service.domain.files.parameters.options import (
    SETTINGS,
    CurveFileOptions,
    setting,
    settings,
)
from ogive.service.domain.files.parameters.terms import BadCurve, CurveConverter
from ogive.service.domain.versions.drafts import CurvePlace, in_json
from ogive.service.domain.versions.model_names import ModelName
from ogive.service.domain.versions.schemas import Curve, Population
from ogive.service.kit.errors import Cure, Described, Faults, Invalid, Place, TooLarge
from ogive.service.kit.files import cells, names, writing
from ogive.service.kit.files.options import FileReport
from ogive.service.kit.files.reading import SentFile
from ogive.service.kit.files.table import Column, Table
from ogive.service.kit.files.upload import Upload
from ogive.service.kit.schema import Schema, example

_LABELS = ("name", "label")  # of items, in Winsteps and flexMIRT
_LISTS = ("steps", "steps_se")
_TAMS_STEP = re.compile(r"(.+)_Cat(\d+)")


class ParameterSet(Schema):
    """A model's parameters, and nothing else of a version."""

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


class Parameterised(Protocol):
    """A version, or a calibration's result."""

    model: ModelName
    population: Population

    @property
    def curves(self) -> Sequence[Curve]: ...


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


def _in_file(rows: list[int], labels: dict[str, str], position: int | None, field: str) -> Place:
    row = {} if position is None else {"row": rows[position]}
    return {**row, "column": labels.get(field, field)}


def read(upload: Upload, options: CurveFileOptions, max_json_bytes: int) -> SentCurves:
    """Read curves from JSON, from a table in the usual programs' terms, or from flexMIRT."""
    sent_file = SentFile(upload, options)
    if sent_file.is_document("curves") or sent_file.first_line_has("curves"):
        if options.scaling != 1 or options.form == "slope_intercept":
            raise Invalid(
                "The options scaling and form apply only to tables. Leave them out, and give a and "
                "b in JSON for the logit a(θ − b)."
            )
        return SentCurves(sent_file.document(ParameterSet, max_json_bytes))
    if is_flexmirts := flexmirt.is_parameter_file(sent_file.data):
        is_rasch = options.model in ("rasch", "pcm")
        table = sent_file.trimmed(flexmirt.read(sent_file.data, options.skip_rows, is_rasch))
    else:
        is_id = names.knowing([*ITEM_ID, "entry", *_LABELS])
        table = sent_file.table(lambda name: is_id(name) or is_parameter(name))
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
    own_models = table.take(["model"])
    models = table.cells(own_models, cells.optional(setting(ModelName)))
    model, population = settings(table, options, models)
    lists = {name: column for name in _LISTS if (column := table.take([name]))}
    found = CurveColumns(table, options)
    if found.stem != "par" or not own_models:
        _require(found, lists, {own or model for own in models})
    doubts.ask_how_fitted(found)
    labels = {name: column.label for name, column in (found.columns | lists).items()}
    labels |= {
        "item_id": ids.label,
        "b": labels.get("d") or labels.get("b") or labels.get("xsi", "b"),
    }
    if found.steps:
        labels["steps"] = found.steps[0].label

    fields: dict[str, list[Any]] = {name: found.values(c) for name, c in found.columns.items()}
    fields |= {
        name: table.cells(column, cells.optional(_numbers)) for name, column in lists.items()
    }
    steps, weights = (
        [found.values(column) for column in each] for each in (found.steps, found.weights)
    )
    _refuse_uncalibrated(
        table, ids, [*steps, *(fields[n] for n in ("b", "d", "xsi", "steps") if n in fields)]
    )
    table.faults.raise_any()
    rows = [
        _Row(
            int(table.row_numbers[row]),
            {
                name: values[row]
                for name, values in (fields | {"model": models}).items()
                if values[row] is not None
            }
            | {"item_id": ids.at(row)},
            [column[row] for column in steps],
            [column[row] or 0 for column in weights],
        )
        for row in range(len(table))
    ]
    rows = list({repr(row[1:]): row for row in rows}.values())  # one for each booklet, say
    series = found.series
    if (
        labels.get("xsi") == "xsi"
        and not steps
        and all(_TAMS_STEP.fullmatch(text) for text in ids.values if text)
    ):
        rows, series = _by_item(rows), StepSeries("difficulty", "gpcm")
    place = partial(_in_file, [row.number for row in rows], labels)
    converter, curves = CurveConverter(model, options, series), []
    for at, row in enumerate(rows):
        try:
            curves.append(
                Curve.model_validate(converter.curve(row.stated, _leading(row.steps), row.weights))
            )
        except ValidationError as error:
            table.faults.add_validation(error.errors(), lambda path: place(at, str(path[0])))  # noqa: B023
        except BadCurve as bad:
            name, message, *cures = bad.args
            table.faults.add("invalid_curve", message, place(at, name), *cures)
    table.faults.raise_any()
    parameters = ParameterSet(model=model, population=population, curves=curves)
    return SentCurves(parameters, place, table.report(), series is not None)


class _Row(NamedTuple):
    number: int
    stated: dict[str, Any]
    steps: list[float | None]
    weights: list[float]


def _by_item(rows: list[_Row]) -> list[_Row]:
    """Join an item's rows, since TAM's xsi has one for each step, as in q1_Cat2."""
    items: dict[str, _Row] = {}
    for row in rows:
        item_id, _, step = row.stated["item_id"].rpartition("_Cat")
        steps = items.setdefault(item_id, _Row(row.number, {"item_id": item_id}, [], [])).steps
        steps += [None] * (min(int(step), MAX_SCORE) - len(steps))
        steps[min(int(step), MAX_SCORE) - 1 : int(step)] = [row.stated["xsi"]]
    return list(items.values())


def _leading(steps: list[float | None]) -> list[float]:
    filled = [step for step in steps if step is not None]
    if None in steps[: len(filled)]:
        raise BadCurve(
            "steps", "This item has an empty step before its last one. Fill in every step."
        )
    return filled


def _numbers(text: str) -> list[float]:
    return list(map(cells.required_number, text.strip("[]").split(writing.LIST_SEPARATOR)))


def _require(found: CurveColumns, lists: dict[str, Column], models: set[str]) -> None:
    has_steps = lists or (found.steps and found.stem != "par")
    has = {*found.columns, *["b"] * bool({"d", "xsi"} & found.columns.keys() or has_steps)}
    for model in sorted(models):
        for name in engine.MODELS[model].parameter_names:
            if name not in has:
                cures = [Cure(f"{name}_column", None, "if it has another name")] * (name != "xi")
                raise found.table.missing(name, f"The model {model} needs that parameter.", *cures)


def _refuse_uncalibrated(table: Table, ids: Column, locations: list[list[Any]]) -> None:
    """Add a fault for each item with no location.

    Winsteps prints a measure even for an item that it left out, with a status under -1.
    """
    lacking = np.array(
        [all(value is None for value in row) for row in zip(*locations, strict=True)]
    )
    if table.columns[0].name.upper().endswith("ENTRY") and (status := table.take(["st", "status"])):
        lacking |= status.matches(r"-([2-9]|\d\d)")
    if table.faults.counts:
        return

    def describe(row: int) -> Described:
        table.faults.advise(cure := table.skipping(row, "to leave it out of the version"))
        return f"{ids.at(row)!r} has no parameters.", table.place(row, ids), cure

    table.faults.add_each("invalid_curve", np.flatnonzero(lacking), describe)


def to_csv(parameters: Parameterised) -> Iterator[writing.Part]:
    """Write curves as CSV, with the model and population in each row so that it needs no option."""
    given = {"model": parameters.model, **dict(parameters.population)}
    common = {name: given[option] for option, (name, _) in SETTINGS.items()}
    rows = [
        curve.model_dump() | {"model": curve.model or parameters.model}
        for curve in parameters.curves
    ]
    return writing.from_rows([[row | common for row in rows]])
