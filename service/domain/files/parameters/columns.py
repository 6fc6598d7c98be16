"""Which columns of a parameter table hold what, under the names that other programs give them."""

import re
from typing import Literal, NamedTuple

from ogive.service.domain.files.parameters.options import CurveFileOptions
from ogive.service.kit.errors import Cure
from ogive.service.kit.files import cells, names
from ogive.service.kit.files.table import Column, Table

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
} | {name: (name,) for name in ("a_se", "c_se", "xi_se", "b50", "n")}
# write.csv(coef(fit, simplify = TRUE)) puts "items." before each name.
NAMES = {field: [*usual, *(f"items.{name}" for name in usual)] for field, usual in _USUAL.items()}
_PARAMETERS = ("a", "b", "d", "c")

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

Numbers = list[float | None]


_is_usual = names.knowing(["steps", *(name for each in NAMES.values() for name in each)])


def is_parameter(name: str) -> bool:
    """Tell whether a header names a parameter, in ogive's words or another program's."""
    return _is_usual(name) or _numbered(name)[0] in _SERIES


def _numbered(name: str) -> tuple[str, int]:
    match = _NUMBERED.fullmatch(names.squeezed(name))
    return (match[1], int(match[2])) if match and match[1] + match[2] != "b50" else ("", 0)


def _count(text: str) -> float:
    if cells.may_be_thousands(text):
        raise ValueError(
            f"The separator in {text!r} could mark thousands or decimals. Write the count in "
            "digits alone."
        )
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
        self.stem = ""  # of the names of the steps
        self.steps: tuple[Column, ...] = ()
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
        self._settle_b_and_d()

    def values(self, column: Column | None) -> Numbers:
        """Read a column's numbers, with None for each missing cell."""
        read = _count if column and column is self.columns.get("n") else cells.required_number
        return self.table.cells(column, cells.optional(read))

    def _claim_steps(self) -> None:
        families: dict[str, dict[int, Column]] = {}
        for column in self.table.free:
            stem, at = _numbered(column.name)
            if (
                stem in (*_SERIES, "ak", "bcat")
                and families.setdefault(stem, {}).setdefault(at, column) is not column
            ):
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
        a, b = (self.loosely(self.columns.get(field)) for field in "ab")
        rows = [
            (1 if slope is None else slope, location, value)
            for slope, location, value in zip(a, b, self.loosely(column), strict=True)
            if location is not None and value is not None
        ]
        return bool(rows) and any(
            all(
                abs(value + scale * a * b) <= 0.006 * scale * (1 + abs(a) + abs(b))
                for a, b, value in rows
            )
            for scale in (1, self.options.scaling)
        )

    def loosely(self, column: Column | None) -> Numbers:
        """Read a column's numbers, with None for any other cell."""
        return self.table.cells(column, cells.number)

    def _set_aside_intercept_c(self) -> None:
        """flexMIRT and IRTPRO call the intercept c, and guessing g."""
        c = self.columns.get("c")
        if "b50" in self.columns or self.options.c_column or not c or c.name.lower() != "c":
            return
        if any(self.loosely(c)) and self._is_intercept(c):
            del self.columns["c"]
            if guessing := self.table.take(NAMES["c"]):
                self.columns["c"] = guessing

    def _refuse_rivals(self) -> None:
        for field in _PARAMETERS:
            column, option = self.columns.get(field), f"{field.replace('d', 'b')}_column"
            rival = column and not getattr(self.options, option) and self.table.find(NAMES[field])
            if column and rival and self.loosely(rival) != self.loosely(column):
                message = f"This column and {column.label!r} could both hold {field}, but differ."
                cures = (Cure(option, c.label, "if that is the one") for c in (rival, column))
                raise self.table.refuse("ambiguous_column", message, rival, *cures)

    def _settle_b_and_d(self) -> None:
        table, form, scaling = self.table, self.options.form, self.options.scaling
        b, d = self.columns.get("b"), self.columns.get("d")
        constant = d or table.find(["scaling"])
        values = set(self.loosely(constant)) - {None}
        is_constant = (
            bool(values) and values <= {1.7, 1.702} and (b or not d) and form != "slope_intercept"
        )
        if constant and is_constant and scaling == 1:
            message = "This column seems to hold a scaling constant."
            used = Cure(
                "scaling", f"{max(filter(None, values)):g}", "if the slopes were estimated with it"
            )
            unused = constant.ignoring("if they were not")
            raise table.refuse("scaling_unstated", message, constant, used, unused)
        if b and d and not self._is_intercept(d) and values:
            if form == "slope_intercept":
                message = f"This column cannot be an intercept, because {b.label!r} is not −d/a."
                asymptote = Cure("form", "irt", "if it is an upper asymptote, as in catR")
                other = b.ignoring(f"if {b.label!r} is not the difficulty")
                raise table.refuse("conflicting_fields", message, d, asymptote, other)
            if not (is_constant or values == {1}):
                message = (
                    "This column is not the intercept −ab. If it is an upper asymptote, the file "
                    "cannot be imported, as no model here has one."
                )
                raise table.refuse(
                    "ambiguous_column", message, d, d.ignoring("if it is something else")
                )
        has_intercepts = self.stem == "d"
        if b and (form != "slope_intercept" or not (d or has_intercepts)):
            if form == "slope_intercept":
                raise table.missing("d", "", Cure("form", "irt", "to read its difficulties b"))
            self.columns.pop("d", None)
        elif (d or has_intercepts) and form == "slope_intercept":
            self.columns.pop("b", None)
        elif d or has_intercepts:
            # Programs differ in the sign of an intercept, so the caller must have looked.
            cure = Cure("form", "slope_intercept", "if the logit is aθ + d, as in mirt's coef()")
            if form:
                raise table.missing("b", "It has intercepts d instead.", cure)
            table.faults.advise(cure)
            message = "The file has intercepts, and programs differ in their sign."
            raise table.refuse("form_unstated", message, d or self.steps[0], cure)
