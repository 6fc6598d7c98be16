"""Which columns of a parameter table hold what, under the names that other programs give them."""

import re
from functools import partial
from typing import Any, Literal, NamedTuple

import numpy as np

from ogive.engine import MODELS
from ogive.service.domain.files.parameters.options import CurveFileOptions
from ogive.service.kit.errors import Cure
from ogive.service.kit.files import cells, names
from ogive.service.kit.files.table import Column, Table
from ogive.service.kit.files.writing import LIST_SEPARATOR

_USUAL = {
    "scheduled_options": ("scheduled_options", "scheduled_count", "k"),
    "a": ("a", "a1", "slope", "discrimination", "alpha", "alphaj", "dscrmn", "z1", "b.cat1.dim1"),
    "b": ("b", "difficulty", "location", "beta", "dffclt", "measure", "lambdaj"),
    "d": ("d", "intercept", "(intercept)"),
    "xsi": ("xsi", "xsi.item"),  # TAM's is ab
    "c": ("c", "g", "guess", "guessing", "gussng"),
    "xi": ("xi",),
    "u": ("u",),
    "a2": ("a2", "z2", "b.cat1.dim2"),
    "b_se": ("b_se", "se.xsi", "modlse"),
} | {name: (name,) for name in ("a_se", "c_se", "xi_se", "b50", "n", "steps", "steps_se")}
# write.csv(coef(fit, simplify = TRUE)) puts "items." before each name.
NAMES = {field: [*usual, *(f"items.{name}" for name in usual)] for field, usual in _USUAL.items()}
LOCATIONS = {"b", "d", "xsi", "steps", "series"}

StepKind = Literal["difficulty", "offset", "intercept", "sum", "listed", "shifted"]


class StepSeries(NamedTuple):
    """A column for each step, numbered from 1."""

    kind: StepKind
    family: Literal["graded", "gpcm"] | None  # where the name says so


_SERIES = {
    **dict.fromkeys(("b", "step", "threshold"), StepSeries("difficulty", None)),
    **dict.fromkeys(("extrmt", "betaj", "cb"), StepSeries("difficulty", "graded")),
    **dict.fromkeys(("catgr", "deltaj"), StepSeries("difficulty", "gpcm")),
    **dict.fromkeys(("taucat", "delta"), StepSeries("offset", "gpcm")),  # from b: TAM, catR
    "d": StepSeries("intercept", "graded"),  # mirt; gpcm in a row that has d0
    "par": StepSeries("listed", None),  # TestDesign: the parameters of the row's model, in order
    "axsicat": StepSeries("sum", "gpcm"),  # TAM: of a times each step so far
}
_NUMBERED = re.compile(r"(?:items)?([a-z]+?)(\d{1,3})(dim1)?")
_is_usual = names.knowing(name for each in NAMES.values() for name in each)

Row = dict[str, Any]


def is_parameter(name: str) -> bool:
    """Tell whether a header names a parameter, in ogive's words or another program's."""
    return _is_usual(name) or _numbered(name)[0] in _SERIES


def _numbered(name: str) -> tuple[str, int]:
    match = _NUMBERED.fullmatch(names.squeezed(name))
    return (match[1], int(match[2])) if match and match[1] + match[2] != "b50" else ("", 0)


def _value(field: str, text: str) -> Any:
    if field.startswith("steps"):
        return list(map(cells.required_number, text.strip("[]").split(LIST_SEPARATOR)))
    if field == "n" and cells.may_be_thousands(text):
        raise ValueError(f"{text!r} could have thousands or decimals. Write it in digits alone.")
    return cells.required_number(text)


class CurveColumns:
    """Takes a table's columns of parameters, and refuses any that could be read in two ways."""

    def __init__(self, table: Table, options: CurveFileOptions) -> None:
        if table.find(["beta.i"]) and not options.b_column:  # ltm's logit is beta.i + beta θ
            implied = {"form": "slope_intercept", "b_column": "beta.i", "a_column": "beta"}
            options = options.model_copy(update=implied)
        self.table, self.options = table, options
        location = "d" if options.form == "slope_intercept" else "b"
        chosen = {"a": options.a_column, location: options.b_column, "c": options.c_column}
        self.columns = {field: c for field, name in chosen.items() if (c := table.take([], name))}
        self._claim_steps()
        self.series = _SERIES.get(self.stem)
        if self.stem == "b" and table.find(["a1", "items.a1"]) and table.find(["c", "items.c"]):
            self.series = StepSeries("shifted", None)  # mirt's rating scale: a(θ − b) + c
        if table.find(["measure"]):  # Winsteps has no guessing, and its G groups the items
            table.ignore(filter(None, [table.find(["g"])]))
        for field, usual in NAMES.items():
            if field not in self.columns and (column := table.take(usual)):
                self.columns[field] = column
        self._set_aside_intercept_c()
        self._refuse_rivals()
        self._refuse_unclear_d()
        self._choose_b_or_d()

    @property
    def labels(self) -> dict[str, str]:
        """The header of the column that gives each field of a curve."""
        found = {field: column.label for field, column in self.columns.items()}
        found["b"] = found.get("d") or found.get("b") or found.get("xsi", "b")
        return found | ({"steps": self.steps[0].label} if self.steps else {})

    def rows(self) -> list[Row]:
        """Read the fields that each row states, with its cells of the `series` and `weights`."""
        found: list[Row] = [{} for _ in range(len(self.table))]
        for field, column in self.columns.items():
            values = self.table.cells(column, cells.optional(partial(_value, field)))
            for row, value in zip(found, values, strict=True):
                row |= {} if value is None else {field: value}
        for field, columns in (("series", self.steps), ("weights", self.weights)):
            numbers = [self.table.cells(c, cells.optional(cells.required_number)) for c in columns]
            for row, *own in zip(found, *numbers, strict=True):
                row |= {field: own} if set(own) - {None} else {}
        return found

    def require(self, models: set[str]) -> None:
        """Refuse a table that lacks a parameter of one of these models."""
        is_placed = LOCATIONS & self.columns.keys() or (self.steps and self.stem != "par")
        for name in sorted({name for model in models for name in MODELS[model].parameter_names}):
            if name not in self.columns and not (name == "b" and is_placed):
                cures = [Cure(f"{name}_column", None, "if it has another name")] * (name != "xi")
                raise self.table.missing(name, "The model needs that parameter.", *cures)

    def _claim_steps(self) -> None:
        families: dict[str, dict[int, Column]] = {}
        for column in self.table.free:
            stem, at = _numbered(column.name)
            is_known = stem in (*_SERIES, "ak", "bcat")
            if is_known and families.setdefault(stem, {}).setdefault(at, column) is not column:
                raise self.table.twice(column)
        weights = families.pop("ak", None) or families.get("bcat", {})
        families.pop("bcat", None)
        # The slopes of the categories from 1, where the file gives them.
        self.weights = tuple(weights[at] for at in sorted(weights) if at)
        # With both thresholds and intercepts, the form says which to read.
        is_wanted = self.options.form == "slope_intercept"
        self.stem = min(families, key=lambda stem: (stem == "d") != is_wanted, default="")
        family = families.get(self.stem, {})
        if 0 in family and self.stem == "d":
            self.columns["d0"] = family[0]
        self.steps = tuple(
            family.get(at) or self.table.require([f"{self.stem}{at}"], "")
            for at in range(1, max(family, default=0) + 1)
        )
        self.table.mark_read(family.values())

    def _is_intercept(self, column: Column) -> bool:
        """Whether it is −ab in every row, to the rounding of a printed table."""
        a, b, own = map(self.numbers, (self.columns.get("a"), self.columns.get("b"), column))
        a, b, own = (each[~np.isnan(b + own)] for each in (np.nan_to_num(a, nan=1), b, own))
        near, scales = 0.006 * (1 + abs(a) + abs(b)), (1, self.options.scaling)
        return len(own) > 0 and any((abs(own / scale + a * b) <= near).all() for scale in scales)

    def numbers(self, column: Column | None) -> Any:
        """Read a column's finite numbers as an array, with NaN for any other cell."""
        found = column.numbers[column.codes] if column else np.full(len(self.table), np.nan)
        return np.where(abs(found) < 1e100, found, np.nan)

    def _set_aside_intercept_c(self) -> None:
        """flexMIRT and IRTPRO call the intercept c, and guessing g."""
        c = self.columns.get("c")
        if "b50" in self.columns or self.options.c_column or not c or c.name.lower() != "c":
            return
        if np.nan_to_num(self.numbers(c)).any() and self._is_intercept(c):
            del self.columns["c"]
            if guessing := self.table.take(NAMES["c"]):
                self.columns["c"] = guessing

    def _refuse_rivals(self) -> None:
        for field in "abdc":
            column, option = self.columns.get(field), f"{field.replace('d', 'b')}_column"
            rival = column and not getattr(self.options, option) and self.table.find(NAMES[field])
            if column and rival and self.numbers(rival).tobytes() != self.numbers(column).tobytes():
                message = f"This column and {column.label!r} could both hold {field}, but differ."
                cures = (Cure(option, c.label, "if that is the one") for c in (rival, column))
                raise self.table.refuse("ambiguous_column", message, rival, *cures)

    def _refuse_unclear_d(self) -> None:
        """Beside b, a column d may be an intercept, an asymptote or the scaling constant."""
        table, wants_d = self.table, self.options.form == "slope_intercept"
        b, d = self.columns.get("b"), self.columns.get("d")
        constant = d or table.find(["scaling"])
        values = {value for value in self.numbers(constant).tolist() if not np.isnan(value)}
        is_constant = values and values <= {1.7, 1.702} and (b or not d) and not wants_d
        if constant and is_constant and self.options.scaling == 1:
            message = "This column seems to hold a scaling constant."
            used = Cure("scaling", f"{max(values):g}", "if the slopes were estimated with it")
            unused = constant.ignoring("if they were not")
            raise table.refuse("scaling_unstated", message, constant, used, unused)
        if not (b and d and values) or self._is_intercept(d):
            return
        if wants_d:
            message = f"This column cannot be an intercept, because {b.label!r} is not −d/a."
            asymptote = Cure("form", "irt", "if it is an upper asymptote, as in catR")
            other = b.ignoring(f"if {b.label!r} is not the difficulty")
            raise table.refuse("conflicting_fields", message, d, asymptote, other)
        if not (is_constant or values == {1}):
            message = "This is not the intercept −ab, and no model here has an upper asymptote."
            raise table.refuse("ambiguous_column", message, d, d.ignoring("if it is neither"))

    def _choose_b_or_d(self) -> None:
        table, form = self.table, self.options.form
        intercepts = self.columns.get("d") or (self.stem == "d" and next(iter(self.steps), None))
        if form == "slope_intercept":
            if self.columns.pop("b", None) and not intercepts:
                raise table.missing("d", "", Cure("form", "irt", "to read its difficulties b"))
        elif "b" in self.columns:
            self.columns.pop("d", None)
        elif intercepts:
            # Programs differ in the sign of an intercept, so the caller must have looked.
            cure = Cure("form", "slope_intercept", "if the logit is aθ + d, as in mirt's coef()")
            if form:
                raise table.missing("b", "It has intercepts d instead.", cure)
            table.faults.advise(cure)
            message = "The file has intercepts, and programs differ in their sign."
            raise table.refuse("form_unstated", message, intercepts, cure)
