"""The running estimate of ability, and whether a sitting has reached a stop.

A stop depends on the responses and not on their order, so a stored record shows whether it did.

A decision is settled when the whole test would very likely reach it too (stochastic curtailment,
by predictive probability). The posterior now has the mean m and the variance v. The items that are
left would bring the information J at the cut c, and make the final EAP about

    (m / v + J θ + √J Z) / (1 / v + J),    Z ~ N(0, 1)

so the chance that it ends above the cut is  E[Φ((J (θ − c) + (m − c) / v) / √J)],  over the
posterior. A score that is not shrunk leaves out the prior's pull at the cut, (μ − c) / σ², which is
then taken from (m − c) / v.

Arrays may have a leading axis of R sittings, or none for one sitting.
"""

from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtr

from ogive.engine.adaptive.rules import Rules
from ogive.engine.arrays import Floats, Indices
from ogive.engine.parameters import Parameters
from ogive.engine.pool import item_information
from ogive.engine.quadrature import LOG_FLOOR
from ogive.engine.scoring.table import WIDE, grid_for

Stop = Literal["decided", "precise", "max_items", "out_of_time"]
STOPS: tuple[Stop | None, ...] = (None, "decided", "precise", "max_items")
GOES_ON, DECIDED, PRECISE, MAX_ITEMS = range(len(STOPS))


class Estimate(NamedTuple):
    """The posterior of ability part-way through a sitting."""

    weights: Floats  # (..., Q), which sum to 1
    theta: Floats  # (..., 1): the EAP
    variance: Floats  # (..., 1)


class Stopping:
    """Estimates ability during a sitting, and applies the stopping rule.

    `pool` holds the items that count, and `thresholds` the cuts on θ. `is_shrunk` says whether
    the final score is shrunk towards the population's mean, as an EAP is.
    """

    def __init__(
        self, pool: Parameters, rules: Rules, thresholds: ArrayLike = (), is_shrunk: bool = True
    ) -> None:
        self.pool, self.rules, self.thresholds = pool, rules, np.asarray(thresholds, float)
        pulls = (pool.population.mean - self.thresholds) / pool.population.sd**2
        self._left_out = pulls * (not is_shrunk)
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
        if given >= self.rules.max_items:
            return MAX_ITEMS
        return self._early_stop(given, now) if given >= self.rules.min_items else GOES_ON

    def stops_within(self, turns: Estimate) -> bool:
        """Whether one sitting stops at any of its estimates, which are after 0, 1, 2, ... items."""
        rules, given = self.rules, np.arange(self.rules.min_items, len(turns.theta))
        if not len(given):
            return False
        now = Estimate(*(part[rules.min_items :] for part in turns))
        return bool(given[-1] >= rules.max_items or np.any(self._early_stop(given, now)))

    def _early_stop(self, given: int | Indices, now: Estimate) -> Any:
        rules = self.rules
        if rules.se:
            return PRECISE * (now.variance[..., 0] <= rules.se**2)
        if rules.confidence and len(self.thresholds):
            return DECIDED * (self.chance_of_reversal(given, now) <= 1 - rules.confidence)
        return GOES_ON

    def chance_of_reversal(self, given: int | Indices, now: Estimate) -> Any:
        """Return the chance that the full test would end on the other side of a cut.

        With several cuts, it is the sum of their chances.
        """
        chance: Any = 0.0
        precision = 1 / np.maximum(now.variance, 1e-12)
        for at, cut in enumerate(self.thresholds.tolist()):
            lead = (now.theta - cut) * precision - self._left_out[at]
            root = np.sqrt(self._to_come[given, at, None])
            above = ndtr((self.nodes - cut) * root + lead / root)
            chance += abs(np.vecdot(now.weights, above) - (lead[..., 0] >= 0))
        return chance
