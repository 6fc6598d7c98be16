"""Coordinates in which the posterior is close to a standard normal, so that NUTS needs few steps.

What the data fix is a curve's height and steepness where its examinees are, and in a, b and xi
that is a bent ridge, which no matrix can straighten. So a curve is first described by its height
and steepness at that ability, its pivot, and only then whitened by the Hessian at the mode.
"""

from collections.abc import Callable

import numpy as np
from scipy.linalg.blas import dtrsv

from ogive.engine.arrays import Floats, Mask
from ogive.engine.calibration.information import information_root
from ogive.engine.calibration.objective import Objective, Point
from ogive.engine.functions import fisher_factors

# From a gradient in the vector to one in the coordinates, with the log-Jacobian's added.
PullBack = Callable[[Floats], Floats]


class Coordinates:
    """Maps the sampler's positions to vectors of free parameters.

    Near the mode, the vector is the mode + inv(root) @ position.
    """

    def __init__(self, objective: Objective, mode: Point) -> None:
        layout = objective.layout
        self._mode, self._root = mode.vector, information_root(objective, mode)
        self._a = self._b = self._owner = np.zeros(0, np.intp)
        self._pivot, self._link = np.zeros(0), _Link(np.zeros(0, bool))
        item = layout.index.step_item
        if (own := (layout.kind == "a").any(axis=1)[item]).any():
            # The places of each such step's a and b. Several b may share an a.
            a, b = layout.places[item[own, None], layout.linear[own, :2].argmax(axis=2)].T
            self._b, first, group = np.unique(b, return_index=True, return_inverse=True)
            self._a, self._owner = np.unique(a[first], return_inverse=True)
            weight, moment = _information_moments(objective, mode)[:, own]
            self._pivot = np.bincount(group, moment) / np.bincount(group, weight)
            has_exponent = np.array(["xi" in each.parameter_names for each in layout.item_models])
            self._link = _Link(has_exponent[item[own][first]])

        self._slope = np.exp(self._mode[self._a])[self._owner]
        self._z = self._slope * (self._pivot - self._mode[self._b])
        self._height = self._link.height(self._z)
        _, self._log_rate, self._bend = self._link.inverse(self._height)
        self._rate = np.exp(self._log_rate)

    def vector(self, position: Floats) -> tuple[Floats, float, PullBack]:
        """Return the vector at a position, the log-Jacobian up to a constant, and a `PullBack`."""
        a, b, owner = self._a, self._b, self._owner
        move: Floats = dtrsv(self._root, position)
        # Height and log steepness follow the move along their tangents at the mode.
        rise = self._rate * (self._z * move[a][owner] - self._slope * move[b])
        z, log_rate, bend = self._link.inverse(self._height + rise)
        vector = self._mode + move
        vector[a] += np.bincount(owner, self._bend * rise - (log_rate - self._log_rate))
        log_slope = vector[a][owner]
        scale = np.exp(-log_slope)
        vector[b] = self._pivot - z * scale

        def pull_back(gradient: Floats) -> Floats:
            by_slope = gradient[a] + np.bincount(owner, gradient[b] * z * scale - 1)
            by_rise = by_slope[owner] * (self._bend - bend) - bend
            by_rise -= gradient[b] * scale * np.exp(-log_rate)
            by_move = gradient.copy()
            by_move[a] = by_slope + np.bincount(owner, by_rise * self._rate * self._z)
            by_move[b] = -by_rise * self._rate * self._slope
            return np.asarray(dtrsv(self._root, by_move, trans=1))

        return vector, -float((log_slope + log_rate).sum()), pull_back


class _Link:
    """A curve's height is z = a(pivot − b) itself, unless the curve has an exponent.

    Then it is −log(−log logistic(z)), from which the exponent only subtracts log xi.
    """

    def __init__(self, has_exponent: Mask) -> None:
        self._bent = np.flatnonzero(has_exponent)

    def height(self, z: Floats) -> Floats:
        height = z.copy()
        height[self._bent] = -np.log(np.logaddexp(0, -z[self._bent]))
        return height

    def inverse(self, height: Floats) -> Floats:
        """z, the log of the height's derivative in z, and the derivative of that in the height."""
        found, own = np.zeros((3, len(height))), height[self._bent]
        found[0] = height
        if len(own):
            loss = np.exp(-own)
            log_fails = np.log(-np.expm1(-loss))
            z = -loss - log_fails
            found[:, self._bent] = z, log_fails + own, 1 - np.exp(z - own)
        return found


def _information_moments(objective: Objective, point: Point) -> Floats:
    """Each step's information about its b, and the same weighted by ability."""
    layout, tables, decoded = objective.layout, point.tables, point.tables.decoded
    counts = layout.index.categories.per_curve(objective.category_counts(tables, point.counts))
    by_node = np.empty((len(layout.estimated), counts.shape[1]))
    for block, derivatives in zip(layout.functions.blocks, tables.derivatives, strict=True):
        left, right = fisher_factors(
            tables.logs[block.rows][:, :, None], derivatives[:, :, :, 1], counts[block.curves, None]
        )
        by_node[block.steps.T] = (left * right).sum(axis=0)
    # A curve that nobody met has the population's mean for its pivot.
    weight = by_node.sum(axis=1) + 1e-9
    return np.stack([weight, decoded.mean * weight + decoded.sd * by_node @ objective.grid.nodes])
