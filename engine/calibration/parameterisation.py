"""From an unconstrained vector to curves and a population, with the Jacobian.

The vector holds each item's free parameters in turn, then the population's mean and log SD where
they are estimated. Work is done on an (I, S) table of them, padded to the item that has most; an
anchored item has none.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from math import exp, log

import numpy as np

from ogive.engine.arrays import Floats, Indices, Mask
from ogive.engine.calibration.effects import FreeParameter, template
from ogive.engine.calibration.settings import PopulationSpec
from ogive.engine.curves import CurveIndex
from ogive.engine.errors import EngineError, NoFiniteEstimate, TooLarge, listed
from ogive.engine.models import Model
from ogive.engine.models.base import ROWS, A
from ogive.engine.parameters import LIMITS, Parameters
from ogive.engine.population import Population

# On each unbounded scale: the limits, and the margin in which a value bends to stay within them.
_BOUNDS = {
    "a": (log(0.001), log(LIMITS["a"][1]), 0.15),
    "b": (*LIMITS["b"], 1.5),
    "xi": (log(LIMITS["xi"][0]), log(LIMITS["xi"][1]), 0.3),
    "c": (-100.0, 100.0, 1.0),
}
_MAX_CELLS = 10**8  # of the curves' own information matrices


@dataclass(frozen=True, eq=False)
class Decoded:
    values: Floats  # (3, C): a, b and shape
    jacobian: Floats  # (C, M, S): of the model's parameters, in the item's free parameters
    at_limit: Mask  # (C,): within the margin of a limit
    mean: float
    sd: float


class Parameterisation:
    def __init__(
        self,
        model: Model,
        effect: str,
        index: CurveIndex,
        spec: PopulationSpec,
        anchors: Parameters | None,
    ) -> None:
        self.model, self.effect, self.index, self.anchors = model, effect, index, anchors
        self.rows = [ROWS[name] for name in model.parameter_names]
        # What is fixed of the population, and a first guess at the rest.
        self.population = spec.filled_from(anchors.population if anchors else Population())
        self.estimates_mean = spec.mean is None and anchors is not None
        self.estimates_sd = spec.sd is None and (anchors is not None or not model.has_slope)
        self.anchored, self._held = _held_curves(model, index, anchors)
        self._low, self._high, self._margin = np.array(
            [_BOUNDS[name] for name in model.parameter_names]
        ).T

        shapes = list(dict.fromkeys(item.domc for item in index.items))
        templates = [template(model, effect, shape) for shape in shapes]
        shape_of = np.array([shapes.index(item.domc) for item in index.items])
        width = max(len(each.free) for each in templates)
        if len(index) * width**2 > _MAX_CELLS:
            raise TooLarge(
                f"{len(index):,} curves with up to {width} parameters to an item would not fit in "
                "memory. Calibrate fewer items at a time, or choose a simpler schedule effect."
            )
        free = [each.free + [FreeParameter("")] * (width - len(each.free)) for each in templates]
        self.kind = np.array([[each.kind for each in row] for row in free])[shape_of]
        self.kind[self.anchored[index.first]] = ""
        self.by_count, self.trend, self.offset = np.array(
            [[(each.by_count, each.trend, each.offset) for each in row] for row in free], float
        )[shape_of].transpose(2, 0, 1)
        self.free: Mask = self.kind != ""
        self.item_size = int(self.free.sum())
        self.size = self.item_size + self.estimates_mean + self.estimates_sd
        # Places in the vector. Padding points at 0, and has only zeros to add there.
        self.places: Indices = self.spread(np.arange(self.size)).astype(np.intp)

        starts = np.cumsum([0] + [len(each.steps) for each in templates])
        source = (starts[shape_of] - index.first)[index.item] + np.arange(len(index))
        own = self.free[index.item]
        self.linear = _padded((each.linear for each in templates), width)[source] * own[:, None]
        self._steps = _padded((each.steps for each in templates), width)[source] * own
        self._constant = np.concatenate([each.constant for each in templates])[source]
        self._stepless = ~self._steps.any(axis=1)

    def spread(self, vector: Floats | Indices) -> Floats:
        """The items' part of a vector, or of a matrix's rows, as an (I, S, ...) table."""
        table = np.zeros(self.free.shape + vector.shape[1:])
        table[self.free] = vector[: self.item_size]
        return table

    def join(self, free: Floats, mean: float, log_sd: float) -> Floats:
        """A vector from a table of free parameters and the population's entries, if it has them."""
        population = [mean] * self.estimates_mean + [log_sd] * self.estimates_sd
        return np.concatenate([free[self.free], population])

    def decode(self, vector: Floats) -> Decoded:
        unbounded, jacobian = self._unbounded(self.spread(vector)[self.index.item])
        inner = np.clip(unbounded, self._low + self._margin, self._high - self._margin)
        room = 0.99 * self._margin  # so that rounding cannot carry a value past its limit
        bend = np.tanh((unbounded - inner) / room)
        bounded, rates = inner + room * bend, 1 - bend**2
        values = self._held.copy()
        for column, name in enumerate(self.model.parameter_names):
            value, rate = _natural(name, bounded[:, column])
            np.copyto(values[ROWS[name]], value, where=~self.anchored)
            rates[:, column] *= rate
        return Decoded(
            values,
            jacobian * rates[:, :, None],
            (bend != 0).any(axis=1),
            float(vector[self.item_size]) if self.estimates_mean else self.population.mean,
            exp(vector[-1]) if self.estimates_sd else self.population.sd,
        )

    def parameters(self, vector: Floats) -> Parameters:
        decoded = self.decode(vector)
        try:
            population = Population(self.population.family, decoded.mean, decoded.sd)
        except EngineError as error:
            raise NoFiniteEstimate(
                f"The population came out with mean {decoded.mean:.3g} and SD {decoded.sd:.3g}. "
                f"{error} A tiny SD means that the items hardly correlate, and a huge one that "
                "they all but repeat each other. Check the data, add records, or fix the SD."
            ) from None
        return Parameters(self.model, population, self.index, decoded.values)

    def _unbounded(self, free: Floats) -> tuple[Floats, Floats]:
        """Each curve's parameters on their unbounded scales, from its item's free ones, (C, S)."""
        unbounded = np.einsum("cms,cs->cm", self.linear, free) + self._constant
        if self._stepless.all():
            return unbounded, self.linear
        moved = self.model.parameter_names.index(self.model.scheduled_parameter)
        steps = self._steps * np.exp(np.clip(free, -100, 100))
        total = steps.sum(axis=1)
        if self.model.scheduled_parameter == "xi":
            total += self._stepless
            steps, total = steps / total[:, None], np.log(total)
        jacobian = self.linear.copy()
        unbounded[:, moved] += total
        jacobian[:, moved] += steps
        return unbounded, jacobian


def _natural(name: str, x: Floats) -> tuple[Floats, Floats | float]:
    """A parameter from its unbounded scale, and the derivative."""
    if name == "b":
        return x, 1.0
    if name == "c":
        c = LIMITS["c"][1] / (1 + np.exp(-x))
        return c, c / (1 + np.exp(x))
    value = np.exp(x)
    return value, value


def _padded(arrays: Iterable[Floats], width: int) -> Floats:
    """Join arrays on their first axis, after padding their last with zeros."""
    return np.concatenate([array @ np.eye(array.shape[-1], width) for array in arrays])


def _held_curves(
    model: Model, index: CurveIndex, anchors: Parameters | None
) -> tuple[Mask, Floats]:
    """Which curves are anchored, and `values` that hold theirs."""
    held = np.zeros((3, len(index)))
    held[A] = 1
    if anchors is None:
        return np.zeros(len(index), dtype=bool), held
    if anchors.model.name != model.name:
        raise EngineError(
            f"The anchors follow {anchors.model.name}, so the new items must too, not {model.name}."
        )
    shapes = {item.id: item.domc for item in anchors.items}
    if other := [item.id for item in index.items if shapes.get(item.id, item.domc) != item.domc]:
        raise EngineError(f"These items differ in DOMC shape from their anchors: {listed(other)}.")
    positions = {key: position for position, key in enumerate(anchors.index.labels())}
    source = np.array([positions.get(key, -1) for key in index.labels()])
    held[:, source >= 0] = anchors.values[:, source[source >= 0]]
    return source >= 0, held
