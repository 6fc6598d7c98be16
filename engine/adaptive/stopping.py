"""The running estimate of ability, and whether a sitting has reached a stop.

A stop depends on the responses and not on their order, so a stored record shows whether it did.

A decision is settled when the whole test would very likely reach it too (stochastic curtailment,
by predictive probability). The posterior now has the mean m and the variance v. The items that are
left would bring the information J at the cut c, and make the final EAP about

    (m / v + J θ + √J Z) / (1 / v + J),    Z ~ N(0, 1)

so the chance that it ends above the cut is  E[Φ((J (θ − c) + (m − c) / v) / √J)],  over the
posterior. Arrays may have a leading axis of R sittings, or none for one sitting.
"""

from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtr

from ogive.engine.adaptive.rules import Rules
from ogive.engine.arrays import Floats
from ogive.engine.parameters import Parameters
from ogive.engine.pool import item_information
from ogive.engine.quadrature import LOG_FLOOR
from ogive.engine.scoring.table import WIDE, grid_for

Stop = Literal["decided", "precise", "max_items"]
STOPS: tuple[Stop | None, ...] = (None, "decided", "precise", "max_items")
GOES_ON, DECIDED, PRECISE, MAX_ITEMS = range(len(STOPS))


class Estimate(NamedTuple):
    """The posterior of ability part-way through a sitting."""

    weights: Floats  # (..., Q), which sum to 1
    theta: Floats  # (..., 1): the EAP
    variance: Floats  # (..., 1)


class Stopping:
    """Estimates ability during a sitting, and applies the stopping rule.

    `pool` holds the items that count, and `thresholds` the cuts on θ.
    """

    def __init__(self, pool: Parameters, rules: Rules, thresholds: ArrayLike = ()) -> None:
        self.pool, self.rules, self.thresholds = pool, rules, np.asarray(thresholds, float)
        grid = grid_for(pool, rules.max_items, WIDE)
        self.nodes, self.prior = pool.population.theta(grid.nodes), grid.log_weights
        self.table = pool.index.table(pool.functions.logs(self.nodes))
        self._powers = np.vander(self.nodes, 3, increasing=True)
        # J by the number of items given, (N, cuts). It is the most that could be, as if the best
        # items at each cut were all still to come, so that a stop errs towards going on.
        best = -np.sort(-item_information(pool, self.thresholds), axis=0)[: rules.max_items]
        left = np.arange(rules.max_items, 0, -1).clip(1, len(best))
        self._to_come = best.cumsum(axis=0)[left - 1].clip(1e-12)

    def estimate(self, logs: Floats) -> Estimate:
        """Summarise the posterior whose (..., Q) `logs` are the prior plus each response's row."""
        heights = np.exp(np.maximum(logs - np.maximum.reduce(logs, -1, keepdims=True), LOG_FLOOR))
        sums = heights.dot(self._powers)
        mass = sums[..., :1]
        moments = sums / mass
        theta = moments[..., 1:2]
        return Estimate(heights / mass, theta, moments[..., 2:] - theta * theta)

    def reason(self, given: int, now: Estimate) -> Any:
        """Return the stop that is reached after `given` items that count, as a place in `STOPS`.

        It is one number if it holds for all the sittings, and otherwise an array.
        """
        rules = self.rules
        if given >= rules.max_items:
            return MAX_ITEMS
        if given >= rules.min_items and rules.se:
            return PRECISE * (now.variance[..., 0] <= rules.se**2)
        if given >= rules.min_items and rules.confidence and len(self.thresholds):
            return DECIDED * (self.chance_of_reversal(given, now) <= 1 - rules.confidence)
        return GOES_ON

    def chance_of_reversal(self, given: int, now: Estimate) -> Any:
        """Return the chance that the full test would end on the other side of a cut.

        With several cuts, it is the sum of their chances.
        """
        chance: Any = 0.0
        precision = 1 / np.maximum(now.variance, 1e-12)
        for cut, to_come in zip(
            self.thresholds.tolist(), self._to_come[given].tolist(), strict=True
        ):
            lead, root = now.theta - cut, to_come**0.5
            above = ndtr((self.nodes - cut) * root + lead * precision / root)
            chance += abs(np.vecdot(now.weights, above) - (lead[..., 0] >= 0))
        return chance
