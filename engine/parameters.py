"""A calibrated bank: all that scoring needs."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from math import isfinite
from numbers import Real
from typing import Any

import numpy as np

from ogive.engine.arrays import Floats
from ogive.engine.curves import CurveIndex
from ogive.engine.errors import CurveFault, InvalidCurves
from ogive.engine.models import Model, model_named
from ogive.engine.models.base import ROWS, A
from ogive.engine.population import Population
from ogive.engine.responses import Item

# Scores are exact within these limits. `a` must also be above 0.
LIMITS = {"a": (0.0, 10.0), "b": (-20.0, 20.0), "c": (0.0, 0.5), "xi": (0.01, 100.0)}

# What a row may hold beside parameters, so that any exported row can be read back.
_OTHER_FIELDS = {"item_id", "scheduled_options", "b50", "n"} | {
    f"{name}_{what}" for name in LIMITS for what in ("se", "lower", "upper")
}


@dataclass(frozen=True, eq=False)
class Parameters:
    """A curve for every legal count of each item, and the population. Use `from_curves`."""

    model: Model
    population: Population
    index: CurveIndex
    values: Floats  # (3, C): a, b and shape

    def __post_init__(self) -> None:
        self.values.flags.writeable = False

    @property
    def items(self) -> tuple[Item, ...]:
        return self.index.items

    @property
    def b50(self) -> Floats:
        """The θ at which each curve's P is one half; NaN if there is none."""
        a, b, shape = self.values
        with np.errstate(over="ignore"):  # `a` can be as small as a float
            return np.asarray(b + self.model.quantile(np.full_like(b, 0.5), shape) / a)

    @classmethod
    def from_curves(
        cls,
        model: str,
        population: Population,
        items: Sequence[Item],
        curves: Iterable[Mapping[str, Any]],
    ) -> "Parameters":
        """Check rows like those of `curves()`, given in any order."""
        chosen, index = model_named(model), CurveIndex(items)
        wanted = {key: position for position, key in enumerate(index.labels())}
        by_id = {item.id: item for item in items}
        values = np.zeros((3, len(index)))
        values[A] = 1
        faults: list[CurveFault] = []
        if not items or len(by_id) < len(items):
            raise InvalidCurves([CurveFault(None, "item_id", "List each item exactly once.")])
        for position, curve in enumerate(curves):
            key = (curve.get("item_id", ""), curve.get("scheduled_options"))
            own = list(_parameter_faults(chosen, curve))
            if key not in wanted:
                own.append(_placement_fault(by_id.get(key[0]), key[1]))
            elif own:
                del wanted[key]
            else:
                rows = [ROWS[name] for name in chosen.parameter_names]
                values[rows, wanted.pop(key)] = [curve[name] for name in chosen.parameter_names]
            faults += [CurveFault(position, at, f"{_name(*key)}: {why}.") for at, why in own]
        faults += [
            CurveFault(None, "scheduled_options", f"{_name(*key)} has no curve.") for key in wanted
        ]
        if faults:
            raise InvalidCurves(faults)
        return cls(chosen, population, index, values)

    def curves(self) -> list[dict[str, Any]]:
        """A row per item and scheduled count, with the model's own parameters and `b50`."""
        columns = {name: self.values[ROWS[name]] for name in self.model.parameter_names}
        return [
            {"item_id": item_id, "scheduled_options": count, **row}
            for (item_id, count), row in zip(
                self.index.labels(), as_rows({**columns, "b50": self.b50}), strict=True
            )
        ]

    def only(self, item_ids: Iterable[str]) -> "Parameters":
        """The curves of those of the named items that are here."""
        wanted = set(item_ids)
        kept = np.array([item.id in wanted for item in self.items], dtype=bool)
        index = CurveIndex([item for item in self.items if item.id in wanted])
        return Parameters(self.model, self.population, index, self.values[:, kept[self.index.item]])

    def log_probabilities(self, theta: Floats) -> Floats:
        """log(1 − P) and log P of every curve, (2, C, Q)."""
        return self.model.log_probabilities(self.values, theta)


def as_rows(columns: Mapping[str, Floats]) -> list[dict[str, float | None]]:
    """Columns as rows of plain numbers, with None for what is undefined."""
    return [
        {name: value if isfinite(value) else None for name, value in zip(columns, row, strict=True)}
        for row in zip(*(column.tolist() for column in columns.values()), strict=True)
    ]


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


def _parameter_faults(model: Model, curve: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    for field, value in curve.items():
        if value is not None and field not in _OTHER_FIELDS and field not in model.parameter_names:
            yield field, f"{model.name} has no {field}, only {', '.join(model.parameter_names)}"
    for name in model.parameter_names:
        value, (low, high) = curve.get(name), LIMITS[name]
        if isinstance(value, bool) or not isinstance(value, Real):
            yield name, f"{model.name} needs a number for {name}"
        elif name == "a" and not low < float(value) <= high:
            yield name, f"a must be above {low:g} and at most {high:g}"
        elif not low <= float(value) <= high:
            yield name, f"{name} must be from {low:g} to {high:g}"
