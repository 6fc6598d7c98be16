"""Curves as plain rows, which is how they are stored and sent, and the checks on such rows."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import pairwise
from math import isfinite
from numbers import Real
from statistics import fmean
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ogive.engine.arrays import Floats
from ogive.engine.curves import CurveIndex
from ogive.engine.errors import CurveFault, EngineError, InvalidCurves
from ogive.engine.items import Item
from ogive.engine.models import PARTIAL_CREDIT, Model, model_for, model_named, partial_credit_beside
from ogive.engine.models.base import ROWS, A, B

Row = dict[str, Any]
_Faults = Iterator[tuple[str, str]]  # a field, and what is wrong with it

# Scores are exact within these limits. `a` must also be above 0, and steps keep to those of b.
LIMITS = {"a": (0.0, 10.0), "b": (-20.0, 20.0), "c": (0.0, 0.5), "xi": (0.01, 100.0)}
# A flat curve's b lies far out. So a slope below 1 widens the limits of b, down to this slope.
FLATTEST = 0.2

# What a row may hold beside parameters, so that any exported row can be read back.
_OTHER_FIELDS = {"item_id", "scheduled_options", "model", "b50", "n"} | {
    f"{name}_{what}" for name in (*LIMITS, "steps") for what in ("se", "lower", "upper")
}
_ROUNDING = 0.011  # between a b and the mean of steps, where each was cut to two decimals


def names_of(own: Model, first: Model) -> tuple[str, ...]:
    """An item's parameters. One-parameter families after the first have a slope too."""
    has_shared_slope = own.family not in (None, first.family)
    return ("a",) * has_shared_slope + own.parameter_names


def b_limit(a: ArrayLike) -> Floats:
    """The largest size that b, or a step, may have in a curve with this slope."""
    return np.asarray(LIMITS["b"][1] / np.clip(a, FLATTEST, 1))


def as_rows(columns: Mapping[str, Floats]) -> list[dict[str, float | None]]:
    """Columns as rows of plain numbers, with None for what is undefined."""
    rows = zip(*map(plain, columns.values()), strict=True)
    return [dict(zip(columns, row, strict=True)) for row in rows]


def plain(column: Floats) -> list[float | None]:
    return [value if isfinite(value) else None for value in column.tolist()]


def write(
    first: Model,
    index: CurveIndex,
    models: Sequence[Model],
    columns: Mapping[str, Floats],
    suffix: str = "",
) -> list[Row]:
    """A row for each curve, from a (T,) column for each parameter. Partial credit has steps."""
    numbers = {name: plain(column) for name, column in columns.items()}
    names = {model: names_of(model, first) for model in set(models)}
    starts, sizes = index.categories.first_step.tolist(), index.categories.steps.tolist()
    rows = []
    for item, start, size in zip(index.item.tolist(), starts, sizes, strict=True):
        row: Row = {name + suffix: numbers[name][start] for name in names[models[item]]}
        row["steps" + suffix] = None
        if models[item].gives_partial_credit:
            steps = numbers["b"][start : start + size]
            row["b" + suffix], row["steps" + suffix] = None, None if None in steps else steps
        rows.append(row)
    return rows


def read(
    first: Model, index: CurveIndex, curves: Iterable[Mapping[str, Any]], stretched: bool = False
) -> tuple[tuple[Model, ...], Floats]:
    """Each item's model, and the (3, T) values, from rows in any order.

    With `stretched`, the first model's family may have a slope too.
    """
    items, credit = {item.id: item for item in index.items}, partial_credit_beside(first)
    if not items or len(items) < len(index.items):
        raise InvalidCurves(
            [
                CurveFault(
                    None, "item_id", "There must be at least one item, and no id may appear twice."
                )
            ]
        )
    wanted = dict(zip(index.labels(), index.categories.first_step.tolist(), strict=True))
    values = np.zeros((3, len(index.step_item)))
    values[A] = 1
    models: dict[str, Model] = {}
    faults: list[CurveFault] = []
    for position, curve in enumerate(curves):
        key = (curve.get("item_id", ""), curve.get("scheduled_options"))
        item = items.get(key[0])
        try:
            named = curve.get("model")
            model = model_for(item, first, credit) if item else first
            model = model if named is None else model_named(named)
            names = names_of(model, first)
            names = ("a",) * (stretched and "a" not in names) + names
            own = list(_faults(model, names, item, curve))
            if models.setdefault(key[0], model) is not model:
                own.append(("model", "all the curves of an item need the same model"))
        except EngineError:
            own = [("model", f"there is no model {named!r}")]
        start = wanted.pop(key, None)
        if start is None:
            own.append(_placement_fault(item, key[1]))
        elif not own:
            _store(model, curve, values[:, start:])
        faults += [CurveFault(position, at, f"{_name(*key)}: {why}.") for at, why in own]
    faults += [
        CurveFault(None, "scheduled_options", f"{_name(*key)} has no curve.") for key in wanted
    ]
    if faults:
        raise InvalidCurves(faults)
    return tuple(models[item.id] for item in index.items), values


def _store(model: Model, curve: Mapping[str, Any], values: Floats) -> None:
    steps = curve["steps"] if model.gives_partial_credit else [curve["b"]]
    for name, row in ROWS.items():
        if curve.get(name) is not None:
            values[row, : len(steps)] = curve[name]
    values[B, : len(steps)] = steps


def _name(item_id: str, count: int | None) -> str:
    return f"Item {item_id}" + ("" if count is None else f" at {count} scheduled options")


def _placement_fault(item: Item | None, count: int | None) -> tuple[str, str]:
    if item is None:
        return "item_id", "there is no such item"
    if item.domc is None and count is not None:
        return "scheduled_options", "a standard item takes no scheduled_options"
    if item.domc is not None and count not in item.domc.counts:
        legal = f"from {item.domc.keys} to {item.domc.options}"
        return "scheduled_options", f"scheduled_options must be {legal}"
    return "item_id", "this curve is given twice"


def _faults(
    model: Model, names: tuple[str, ...], item: Item | None, curve: Mapping[str, Any]
) -> _Faults:
    if item and len(item.scores) > 2 and not model.gives_partial_credit:
        yield "model", f"its {len(item.scores)} scores need one of {', '.join(PARTIAL_CREDIT)}"
        return
    fields = names + ("steps",) * model.gives_partial_credit
    for field, value in curve.items():
        if value is not None and field not in _OTHER_FIELDS and field not in fields:
            yield field, f"{model.name} has no {field}, only {', '.join(fields)}"
    slope = curve.get("a")
    limits = dict(LIMITS)
    if isinstance(slope, Real) and "a" in names and 0 < float(slope) < 1:
        farthest = float(b_limit(float(slope)))
        limits["b"] = -farthest, farthest
    for name in names:
        is_optional = name not in model.parameter_names or (name == "b" and "steps" in fields)
        value = curve.get(name)
        why = _number_fault(model, name, value, limits[name])
        if why and not (is_optional and value is None):
            yield name, why
    if item and model.gives_partial_credit:
        yield from _step_faults(model, len(item.scores) - 1, curve, limits["b"])


def _step_faults(
    model: Model, count: int, curve: Mapping[str, Any], limits: tuple[float, float]
) -> _Faults:
    steps, b, (low, high) = curve.get("steps"), curve.get("b"), limits
    if not isinstance(steps, list | tuple | np.ndarray) or len(steps) != count:
        yield "steps", f"{model.name} needs a list of {count} steps, one for each score above 0"
    elif any(_number_fault(model, "b", step, limits) for step in steps):
        yield "steps", f"each step must be a number from {low:g} to {high:g}"
    elif model.has_ordered_steps and any(one >= other for one, other in pairwise(steps)):
        yield "steps", f"the steps of {model.name} must rise"
    elif isinstance(b, Real) and abs(float(b) - fmean(steps)) > _ROUNDING:
        # Other programs give steps as distances from b, which would be misread without a word.
        yield "b", "steps are difficulties on the scale of θ, so b must be their mean or left out"


def _number_fault(model: Model, name: str, value: Any, limits: tuple[float, float]) -> str | None:
    low, high = limits
    if isinstance(value, bool) or not isinstance(value, Real):
        return f"{model.name} needs a number for {name}"
    if name == "a" and not low < float(value) <= high:
        return f"a must be above {low:g} and at most {high:g}"
    return None if low <= float(value) <= high else f"{name} must be from {low:g} to {high:g}"
