"""Item parameters as files, in and out."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from math import isfinite
from typing import Any, Literal, Protocol

from pydantic import Field, ValidationError

from ogive import engine
from ogive.service.domain.banks.item_files import ITEM_ID, item_column
from ogive.service.domain.banks.schemas import MAX_ITEMS, MAX_OPTIONS
from ogive.service.domain.versions.drafts import CurvePlace, in_json
from ogive.service.domain.versions.schemas import (
    Curve,
    Family,
    ModelName,
    Population,
    PopulationMean,
    PopulationSd,
)
from ogive.service.kit.errors import Invalid, Place, TooLarge
from ogive.service.kit.files import cells, names, writing
from ogive.service.kit.files.reading import Content, FileOptions
from ogive.service.kit.files.table import Column, Table
from ogive.service.kit.files.upload import Upload
from ogive.service.kit.schema import Label, Schema, adapter, example

_USUAL = {
    "scheduled_options": ("scheduled_options", "scheduled_count", "k"),
    "a": ("a", "a1", "slope", "discrimination"),
    "b": ("b", "b1", "difficulty", "location"),
    "d": ("d", "intercept"),
    "c": ("c", "g", "guess", "guessing"),
    "xi": ("xi",),
    "u": ("u",),
    "a2": ("a2",),
    "b2": ("b2", "d2"),
} | {name: (name,) for name in ("a_se", "b_se", "c_se", "xi_se", "b50", "n")}
# write.csv(coef(fit, simplify = TRUE)) puts "items." before each name.
_NAMES = {field: [*usual, *(f"items.{name}" for name in usual)] for field, usual in _USUAL.items()}
_SIGNS_OF_MIRT = ("a1", "d", "g", "u", "intercept")
# The value at which a parameter makes no difference. mirt prints them all, whatever the model.
_NEUTRAL = {"a": 1, "c": 0, "xi": 1, "u": 1, "a2": 0}
_SETTINGS: dict[str, tuple[str, Any]] = {
    "model": ("model", ModelName),
    "family": ("population_family", Family),
    "mean": ("population_mean", PopulationMean),
    "sd": ("population_sd", PopulationSd),
}


class CurveFileOptions(FileOptions):
    model: ModelName | None = Field(None, description="Needed unless the file states it.")
    family: Family | None = Field(None, description="Of the population; normal by default.")
    mean: PopulationMean | None = Field(None, description="Needed unless the file states it.")
    sd: PopulationSd | None = Field(None, description="Likewise. Not the variance.")
    form: Literal["irt", "slope_intercept"] | None = Field(
        None, description="a(θ − b) or aθ + d. Needed for a file from R's mirt."
    )
    scaling: float = Field(1, ge=1, le=2, description="1.702 if the source uses that constant.")
    item_column: Label | None = None


class ParameterSet(Schema):
    """A model's parameters, and nothing else of a version."""

    model_config = example(
        {
            "model": "rasch",
            "population": {"mean": 0, "sd": 1},
            "curves": [{"item_id": "q20", "b": 0.4}],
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
    ignored_columns: list[str] | None = None  # None unless it was a table


def _in_file(rows: list[int], labels: dict[str, str], position: int | None, field: str) -> Place:
    row = {} if position is None else {"row": rows[position]}
    return {**row, "column": labels.get(field, field)}


def read(upload: Upload, options: CurveFileOptions, max_json_bytes: int) -> SentCurves:
    content = Content.of(upload)
    if content.is_document("curves") or content.first_line_has("curves"):
        if options.scaling != 1 or options.form == "slope_intercept":
            raise Invalid("JSON is read as it stands, so ?scaling= and ?form= are for tables.")
        return SentCurves(content.document(ParameterSet, max_json_bytes))
    usual = [*ITEM_ID, options.item_column or "", *(n for each in _NAMES.values() for n in each)]
    table = content.table(names.knowing(usual), options)
    if len(table) > MAX_ITEMS * MAX_OPTIONS:
        raise TooLarge(f"A version holds at most {MAX_ITEMS * MAX_OPTIONS:,} curves.")
    if not len(table):
        raise table.refuse("no_rows", "There are no curves below the header.", table.columns[0])
    ids = item_column(table, options.item_column)
    model, population = _settings(table, options)
    columns = _columns(table, options, engine.MODELS[model].parameter_names)
    labels = {field: column.label for field, column in columns.items()} | {"item_id": ids.label}
    if "d" in labels:
        labels["b"] = labels["d"]
    place = partial(_in_file, table.row_numbers.tolist(), labels)

    numbers = [
        table.cells(column, cells.optional(_count if field == "n" else _number))
        for field, column in columns.items()
    ]
    table.faults.raise_any()
    curves = []
    for row, values in enumerate(zip(*numbers, strict=True)):
        stated = {field: v for field, v in zip(columns, values, strict=True) if v is not None}
        try:
            curve = _on_our_terms(stated, model, options.scaling)
            curves.append(Curve.model_validate({"item_id": ids.at(row), **curve}))
        except ValidationError as error:
            table.faults.add_validation(error.errors(), lambda at: place(row, str(at[0])))  # noqa: B023
        except _Misfit as misfit:
            field, message = misfit.args
            table.faults.add("invalid_curve", message, place(row, field))
    table.faults.raise_any()
    return SentCurves(
        ParameterSet(model=model, population=population, curves=curves), place, table.ignored
    )


def _settings(table: Table, options: CurveFileOptions) -> tuple[ModelName, Population]:
    """From the query string or from the file, which must agree."""
    settings: dict[str, Any] = {"family": "normal"}
    for option, (name, shape) in _SETTINGS.items():
        found = {getattr(options, option)}
        if column := table.take([name]):
            found.update(table.cells(column, cells.optional(_setting(shape))))
        found.discard(None)
        if len(found) > 1:
            message = f"A version has one {name}, but the rows and ?{option}= give several."
            raise table.refuse("conflicting_fields", message, column or name)
        if found:
            settings[option] = found.pop()
        elif option not in settings and not table.faults.counts:
            message = (
                "Pass ?model=, and the population as ?mean= and ?sd= (mirt's is usually 0 and 1)."
            )
            raise Invalid.at(f"query.{option}", "missing", message)
    table.faults.raise_any()
    return settings.pop("model"), Population(**settings)


def _setting(shape: Any) -> Callable[[str], Any]:
    def parse(text: str) -> Any:
        number = cells.number(text)
        return adapter(shape).validate_python(text.casefold() if number is None else number)

    return parse


def _columns(table: Table, options: CurveFileOptions, needed: Sequence[str]) -> dict[str, Column]:
    sign = table.find(prefix + name for name in _SIGNS_OF_MIRT for prefix in ("", "items."))
    if options.form is None and sign:
        message = (
            "Say which form these parameters have: ?form=slope_intercept for a1 and d, as in "
            "mirt's coef(), or ?form=irt for a and b, as with IRTpars = TRUE."
        )
        raise table.refuse("form_unstated", message, sign)
    location, other = ("d", "b") if options.form == "slope_intercept" else ("b", "d")
    found = {field: table.take(usual) for field, usual in _NAMES.items() if field != other}
    columns = {field: column for field, column in found.items() if column}
    for field in needed:
        if field == "b" and location not in columns:
            cure = "Check ?form=: irt reads b, and slope_intercept reads d, which is −ab."
            raise table.missing(location, cure)
        if field != "b" and field not in columns:
            raise table.missing(field, "The model needs it. Check ?model=.")
    if unread := table.find(["D", "scaling"]):
        _check_unread(table, unread, options.scaling)
    return columns


def _check_unread(table: Table, column: Column, scaling: float) -> None:
    """Beside b, a column d may be a harmless intercept, or something that changes the curves."""
    values = {value for value in map(cells.number, column.values) if value is not None}
    if values and values <= {1.7, 1.702} and scaling == 1:
        message = "This looks like a scaling constant. Pass it as ?scaling=, or ?ignore= it."
        raise table.refuse("scaling_unstated", message, column)
    if values - {1} and all(0.5 < value <= 1 for value in values):
        message = (
            "This looks like an upper asymptote, which no model here has. If not, ?ignore= it."
        )
        raise table.refuse("ambiguous_column", message, column)


def _number(text: str) -> float:
    number = cells.number(text)
    if number is None or not isfinite(number):
        raise ValueError(f"{text[:200]!r} is not a number such as -0.5 or -0,5.")
    return number


def _count(text: str) -> float:
    if cells.may_be_thousands(text):
        raise ValueError(
            f"{text!r} could have thousands or decimals. Write the count in digits alone."
        )
    return _number(text)


class _Misfit(Exception):
    """The field, and what is wrong with it."""


def _on_our_terms(stated: dict[str, float], model: ModelName, scaling: float) -> dict[str, float]:
    if "b2" in stated:
        raise _Misfit("b2", "A second threshold means partial credit, which no model here has.")
    curve = {"a": 1.0} | stated if "a" not in engine.MODELS[model].parameter_names else dict(stated)
    if "d" in curve:
        if not curve.get("a"):
            raise _Misfit("a", "An intercept needs a slope above 0.")
        curve["b"] = -curve.pop("d") / curve["a"]
    curve |= {field: curve[field] * scaling for field in ("a", "a_se") if field in curve}
    for field, neutral in _NEUTRAL.items():
        if field not in engine.MODELS[model].parameter_names:
            curve.pop(f"{field}_se", None)
            if (value := curve.pop(field, neutral)) != neutral:
                message = f"In the model {model}, {field} is {neutral}, but here it is {value:g}."
                raise _Misfit(field, f"{message} Check ?model= and ?scaling=.")
    return curve


def to_csv(parameters: Parameterised) -> Iterator[bytes]:
    """Every row states the model and the population, so that the file needs no options."""
    given = {"model": parameters.model, **dict(parameters.population)}
    settings = {name: given[option] for option, (name, _) in _SETTINGS.items()}
    return writing.from_rows([[curve.model_dump() | settings for curve in parameters.curves]])
