"""A calibrated bank: all that scoring needs."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from statistics import mode
from typing import Any

import numpy as np

from ogive.engine import curve_rows
from ogive.engine.arrays import Floats
from ogive.engine.curve_rows import Row, names_of, plain
from ogive.engine.curves import CurveIndex
from ogive.engine.errors import EngineError
from ogive.engine.functions import ResponseFunctions
from ogive.engine.items import Item
from ogive.engine.models import Model, model_named
from ogive.engine.models.base import ROWS, SHAPE, A, B
from ogive.engine.population import Population


@dataclass(frozen=True, eq=False)
class Parameters:
    """A curve for every legal count of each item, and the population. Use `from_curves`."""

    model: Model  # the first model. If it has one parameter, its family's slope is `unit`.
    population: Population
    index: CurveIndex
    item_models: tuple[Model, ...]  # (I,)
    values: Floats  # (3, T): a, b and shape

    def __post_init__(self) -> None:
        self.values.flags.writeable = False

    @classmethod
    def from_curves(
        cls,
        model: str,
        population: Population,
        items: Sequence[Item],
        curves: Iterable[Mapping[str, Any]],
        *,
        stretched: bool = False,
    ) -> "Parameters":
        """Check rows like those of `curves()`, given in any order.

        A row that names no model has the one that a calibration under `model` would give it.
        A one-parameter `model` has no slope, unless it may have been `stretched` to fit a scale
        that another model set.
        """
        first, index = model_named(model), CurveIndex(items)
        return cls(first, population, index, *curve_rows.read(first, index, curves, stretched))

    def curves(self) -> list[Row]:
        """A row per item and scheduled count, with its model, that model's parameters and `b50`."""
        columns = zip(
            self.index.labels(),
            self.index.item.tolist(),
            self.rows({name: self.values[row] for name, row in ROWS.items()}),
            self.functions.a.tolist(),
            self.functions.b.tolist(),
            plain(self.b50),
            strict=True,
        )
        return [
            {"item_id": item_id, "scheduled_options": count, "model": self.item_models[item].name}
            | ({} if a == 1 else {"a": a})
            | own
            | {"b": b, "b50": b50}
            for (item_id, count), item, own, a, b, b50 in columns
        ]

    def rows(self, columns: Mapping[str, Floats], suffix: str = "") -> list[Row]:
        """A (T,) column for each parameter, in the fields that each curve's row has."""
        return curve_rows.write(self.model, self.index, self.item_models, columns, suffix)

    @property
    def items(self) -> tuple[Item, ...]:
        return self.index.items

    @property
    def model_names(self) -> dict[str, str]:
        """Each item's model, by id."""
        pairs = zip(self.items, self.item_models, strict=True)
        return {item.id: model.name for item, model in pairs}

    @property
    def partial_credit(self) -> str | None:
        """The commonest model of partial credit here."""
        names = [model.name for model in self.item_models if model.gives_partial_credit]
        return mode(names) if names else None

    @cached_property
    def functions(self) -> ResponseFunctions:
        return ResponseFunctions.from_models(self.index, self.item_models, self.values)

    @property
    def parameter_names(self) -> tuple[str, ...]:
        """Those that any curve has, in the order of an axis of M. Steps count as b."""
        return parameter_names(self.model, self.item_models)

    @property
    def has_fixed_unit(self) -> bool:
        return has_fixed_unit(self.model, self.item_models)

    @property
    def unit(self) -> float:
        """The slope that the first model's family shares: 1, but for a change of model."""
        is_first = np.array(["a" not in names_of(model, self.model) for model in self.item_models])
        slopes = self.values[A, is_first[self.index.step_item]]
        return float(np.median(slopes)) if len(slopes) else 1.0

    @property
    def b50(self) -> Floats:
        """The θ at which each curve's expected score is half its maximum; NaN if there is none."""
        return self.functions.b50

    def expected_scores(self, theta: Floats) -> Floats:
        """In points, (C, Q). On a right-or-wrong item, that is the chance of a right answer."""
        return self.functions.expected_scores(theta)

    def only(self, item_ids: Iterable[str]) -> "Parameters":
        """The curves of those of the named items that are here."""
        wanted = set(item_ids)
        kept = np.array([item.id in wanted for item in self.items], dtype=bool)
        positions = np.flatnonzero(kept).tolist()
        return replace(
            self,
            index=CurveIndex([self.items[item] for item in positions]),
            item_models=tuple(self.item_models[item] for item in positions),
            values=self.values[:, kept[self.index.step_item]],
        )

    def rescaled(self, slope: float, shift: float) -> "Parameters":
        """The same curves on the scale θ' = slope × θ + shift. The population is left as it is."""
        if slope <= 0 or (slope != 1 and self.has_fixed_unit):
            raise EngineError(f"The scale of {self.model.name} cannot be stretched by {slope:g}.")
        values = self.values
        return replace(
            self, values=np.stack([values[A] / slope, values[B] * slope + shift, values[SHAPE]])
        )


def parameter_names(first: Model, models: Iterable[Model]) -> tuple[str, ...]:
    used = {name for model in set(models) for name in names_of(model, first)}
    return tuple(name for name in ROWS if name in used)


def has_fixed_unit(first: Model, models: Iterable[Model]) -> bool:
    """Whether some items have a slope of 1, so that θ cannot be stretched."""
    return any("a" not in names_of(model, first) for model in set(models))
