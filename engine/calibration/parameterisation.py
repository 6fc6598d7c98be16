"""From an unconstrained vector to curves and populations, with the Jacobian.

The vector holds each item's free parameters in turn. Work on those is done on an (I, S) table,
padded to the item that has most; an anchored item has none. Then come the parameters that items
share, where they are estimated: the log slope of each later one-parameter family, the pooled
population's mean and log SD, and the numbers of `Subpopulations`.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from math import exp, log

import numpy as np
from numpy.typing import ArrayLike

from ogive.engine.arrays import Floats, Indices, Mask
from ogive.engine.calibration.effects import FreeParameter, Template, template
from ogive.engine.calibration.grouping import Grouping
from ogive.engine.calibration.settings import Specification
from ogive.engine.calibration.subpopulations import Moments, Subpopulations
from ogive.engine.curve_rows import FLATTEST, LIMITS, b_limit, names_of
from ogive.engine.curves import CurveIndex
from ogive.engine.errors import EngineError, NoFiniteEstimate, TooLarge
from ogive.engine.functions import ResponseFunctions
from ogive.engine.groups import Mixture, Subpopulation
from ogive.engine.models.base import ROWS, A
from ogive.engine.parameters import Parameters, has_fixed_unit, parameter_names
from ogive.engine.population import Population

# On each unbounded scale: the limits, and the margin in which a value bends to stay within them.
_BOUNDS = {
    "a": (log(0.001), log(LIMITS["a"][1]), 0.15),
    "b": (*LIMITS["b"], 1.5),
    "xi": (log(LIMITS["xi"][0]), log(LIMITS["xi"][1]), 0.3),
    "c": (-100.0, 100.0, 1.0),
}
_MAX_CELLS = 10**8  # of the steps' own information matrices


@dataclass(frozen=True, eq=False)
class Decoded:
    values: Floats  # (3, T): a, b and shape
    jacobian: Floats  # (T, M, S): of the steps' parameters, in the item's free parameters
    slope_jacobian: Floats  # (T, F): of a, in the families' log slopes
    at_limit: Mask  # (T,): within the margin of a limit
    mean: float
    sd: float
    groups: Moments


class Parameterisation:
    def __init__(self, specification: Specification, index: CurveIndex, grouping: Grouping) -> None:
        self.model, self.effect = specification.model, specification.effect
        self.index, self.anchors = index, specification.anchors
        self.item_models = specification.models_of(index.items)
        self.names = parameter_names(self.model, self.item_models)
        self.rows = [ROWS[name] for name in self.names]
        self.anchored, held = _held_steps(index, self.anchors)  # by item, and by step
        self.functions = ResponseFunctions.from_models(index, self.item_models, held)
        low, high, margin = np.array([_BOUNDS[name] for name in self.names]).T
        self._low, self._high = low + margin, high - margin
        self._room = 0.99 * margin  # so that rounding cannot carry a value past its limit
        self._lay_out_items()
        self._lay_out_slopes()
        # With no prior to hold it in, the b of a weak item can lie far out, and still be finite.
        self._may_lie_far: Mask = np.array(
            [each.has_slope and specification.estimator == "ml" for each in self.item_models]
        )[index.step_item]

        spec, has_anchors = specification.population, self.anchors is not None
        # What is fixed of the population, and a first guess at the rest.
        self.population = spec.filled_from(
            self.anchors.population if self.anchors else Population()
        )
        self.has_fixed_unit = has_fixed_unit(self.model, self.item_models)
        self.estimates_mean = spec.mean is None and has_anchors
        self.estimates_sd = spec.sd is None and (has_anchors or self.has_fixed_unit)
        self.groups = Subpopulations(grouping)
        self.item_size = int(self.free.sum())
        self.slope_places = slice(self.item_size, self.item_size + self.families.shape[1])
        self._mean_place = self.slope_places.stop
        self.size = self._mean_place + self.estimates_mean + self.estimates_sd + self.groups.size
        self.group_places = slice(self.size - self.groups.size, self.size)
        # Places in the vector. Padding points at 0, and has only zeros to add there.
        self.places: Indices = self.spread(np.arange(self.size)).astype(np.intp)

    def _lay_out_items(self) -> None:
        index, item = self.index, self.index.step_item
        shapes: dict[tuple[object, ...], int] = {}
        templates: list[Template] = []
        shape_of = np.empty(len(index.items), np.intp)
        for position, (model, each) in enumerate(zip(self.item_models, index.items, strict=True)):
            if (key := (model, each.domc, each.scores)) not in shapes:
                shapes[key] = len(templates)
                templates.append(template(model, self.effect, each.domc, each.scores, self.names))
            shape_of[position] = shapes[key]
        width = max(len(each.free) for each in templates)
        if len(item) * width**2 > _MAX_CELLS:
            raise TooLarge(
                f"{len(index):,} curves with up to {width} parameters to an item would not fit in "
                "memory. Calibrate fewer items at a time, or choose a simpler schedule effect."
            )
        free = [each.free + [FreeParameter("")] * (width - len(each.free)) for each in templates]
        self.kind = np.array([[each.kind for each in row] for row in free])[shape_of]
        self.kind[self.anchored] = ""
        self.free: Mask = self.kind != ""
        self.by_count, self.by_score, self.trend, self.offset = np.array(
            [[(p.by_count, p.by_score, p.trend, p.offset) for p in row] for row in free], float
        )[shape_of].transpose(2, 0, 1)

        self.first_step: Indices = index.categories.first_step[index.first]  # of each item
        starts = np.cumsum([0] + [len(each.constant) for each in templates])
        source, own = (
            (starts[shape_of] - self.first_step)[item] + np.arange(len(item)),
            self.free[item],
        )
        self.linear = _padded((each.linear for each in templates), width)[source] * own[:, None]
        self._increments = _padded((each.increments for each in templates), width)[source] * own
        self._constant = np.concatenate([each.constant for each in templates])[source]
        self._ordered: dict[str, Indices] = {}  # the steps with increments, by what those set
        if (is_ordered := self._increments.any(axis=1)).any():
            moved = np.array([model.scheduled_parameter for model in self.item_models])[item]
            for name in set(moved[is_ordered].tolist()):
                self._ordered[name] = np.flatnonzero(is_ordered & (moved == name))

    def _lay_out_slopes(self) -> None:
        """A family that has anchors keeps their slope."""
        item, held = self.index.step_item, self.functions.values
        uses = {
            m: [n in names_of(m, self.model) for n in self.names] for m in set(self.item_models)
        }
        # (T, M): which parameters of each step the vector sets.
        self.estimated: Mask = np.array([uses[model] for model in self.item_models])[item]
        self.estimated[self.anchored[item]] = False
        if self.anchors and self.anchors.unit != 1:
            has_unit = np.array(["a" not in names_of(m, self.model) for m in self.item_models])
            held[A, (has_unit & ~self.anchored)[item]] = self.anchors.unit
        columns = []
        for name in sorted({m.family for m in uses if m.family and m.family != self.model.family}):
            members = np.array([model.family == name for model in self.item_models])[item]
            if (known := members & self.anchored[item]).any():
                held[A, members & ~known] = exp(np.log(held[A, known]).mean())
                self.estimated[members, 0] = False
            else:
                columns.append(members)
        self.families: Floats = np.array(columns, float).reshape(-1, len(item)).T  # (T, F)

    def spread(self, vector: Floats | Indices) -> Floats:
        """The items' part of a vector, or of a matrix's rows, as an (I, S, ...) table."""
        table = np.zeros(self.free.shape + vector.shape[1:])
        table[self.free] = vector[: self.item_size]
        return table

    def join(
        self,
        table: Floats,
        slopes: ArrayLike = 0.0,
        mean: float = 0.0,
        log_sd: float = 0.0,
        groups: ArrayLike = 0.0,
    ) -> Floats:
        """A vector from the items' table, and from those of the other entries that it has."""
        vector = np.empty(self.size)
        vector[: self.item_size], vector[self.slope_places] = table[self.free], slopes
        population = [mean] * self.estimates_mean + [log_sd] * self.estimates_sd
        vector[self._mean_place : self.group_places.start] = population
        vector[self.group_places] = groups
        return vector

    def per_item(self, by_step: Floats) -> Floats:
        """Sum the first axis over each item's steps."""
        if len(by_step) == len(self.first_step):
            return by_step
        return np.add.reduceat(by_step, self.first_step)

    def decode(self, vector: Floats) -> Decoded:
        unbounded, jacobian = self._unbounded(
            self.spread(vector).take(self.index.step_item, axis=0)
        )
        if self.families.size:
            unbounded[:, 0] += self.families @ vector[self.slope_places]
        bounded, bend = self._bent(unbounded)
        rates = 1 - bend**2
        if self._may_lie_far.any() and bend[:, 1].any():
            jacobian = jacobian.copy()
            self._widen_flat_curves(unbounded, bounded, bend, rates, jacobian)
        values = self.functions.values.copy()
        for column, name in enumerate(self.names):
            value, rate = _natural(name, bounded[:, column])
            np.copyto(values[ROWS[name]], value, where=self.estimated[:, column])
            rates[:, column] *= rate
        return Decoded(
            values,
            jacobian * rates[:, :, None],
            self.families * rates[:, :1],
            (bend != 0).any(axis=1),
            float(vector[self._mean_place]) if self.estimates_mean else self.population.mean,
            exp(vector[self.group_places.start - 1]) if self.estimates_sd else self.population.sd,
            self.groups.moments(vector[self.group_places]),
        )

    def _bent(self, unbounded: Floats) -> tuple[Floats, Floats]:
        """The values within their limits, and how far each is into its margin, from −1 to 1."""
        inner = np.minimum(np.maximum(unbounded, self._low), self._high)
        bend = np.tanh((unbounded - inner) / self._room)
        return inner + self._room * bend, bend

    def _widen_flat_curves(
        self, unbounded: Floats, bounded: Floats, bend: Floats, rates: Floats, jacobian: Floats
    ) -> None:
        """Bend b again, in place, within the wider limits that a slope below 1 gives it."""
        a = np.where(self._may_lie_far, np.exp(bounded[:, 0]), 1)
        width = b_limit(a) / b_limit(1)
        narrowed = unbounded / width[:, None]
        b, bend[:, 1] = (each[:, 1] for each in self._bent(narrowed))
        bounded[:, 1], rates[:, 1] = b * width, 1
        rate = 1 - bend[:, 1] ** 2
        # A b that presses on its limit moves with the slope, as the limit does.
        by_log_a = (rate * unbounded[:, 1] - bounded[:, 1]) * ((a > FLATTEST) & (a < 1))
        jacobian[:, 1] = rate[:, None] * jacobian[:, 1] + by_log_a[:, None] * jacobian[:, 0]

    def parameters(self, decoded: Decoded) -> Parameters:
        try:
            population = Population(self.population.family, decoded.mean, decoded.sd)
        except EngineError as error:
            raise NoFiniteEstimate(
                f"The population came out with mean {decoded.mean:.3g} and SD {decoded.sd:.3g}. "
                f"{error} A tiny SD means that the items hardly correlate, and a huge one that "
                "they all but repeat each other. Check the data, add records, or fix the SD."
            ) from None
        return Parameters(self.model, population, self.index, self.item_models, decoded.values)

    def mixture(self, decoded: Decoded) -> Mixture:
        grouping = self.groups.grouping
        means, sds = decoded.groups.means.tolist(), decoded.groups.sds.tolist()
        columns = grouping.labels, grouping.sizes.tolist(), means, sds
        standard = Mixture(tuple(map(Subpopulation, *columns)), grouping.number)
        return standard.rescaled(decoded.sd, decoded.mean)

    def _unbounded(self, free: Floats) -> tuple[Floats, Floats]:
        """Each step's parameters on their unbounded scales, from its item's free ones, (T, S)."""
        unbounded = np.einsum("tms,ts->tm", self.linear, free) + self._constant
        jacobian = self.linear.copy() if self._ordered else self.linear
        for name, steps in self._ordered.items():
            terms = self._increments[steps] * np.exp(free[steps].clip(-100, 100))
            total = terms.sum(axis=1)
            if name == "xi":
                terms, total = terms / total[:, None], np.log(total)
            unbounded[steps, self.names.index(name)] += total
            jacobian[steps, self.names.index(name)] += terms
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


def _held_steps(index: CurveIndex, anchors: Parameters | None) -> tuple[Mask, Floats]:
    """Which items are anchored, and `values` that hold theirs."""
    held = np.zeros((3, len(index.step_item)))
    held[A] = 1
    if anchors is None:
        return np.zeros(len(index.items), dtype=bool), held
    source = index.positions_in(anchors.index)
    anchored = source[index.first] >= 0
    held[:, anchored[index.step_item]] = anchors.functions.take(source[source >= 0]).values
    return anchored, held
