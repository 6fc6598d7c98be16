"""Each group's mean and SD, in the standard units of the pooled population.

This is Bock and Zimowski's (1997) multiple-group model. All groups share one grid and one table,
and differ only in the weights of the nodes. Each estimated group but the largest has two free
numbers, its mean m and its log SD l beside the largest's. A group that is too small to show its
spread keeps l at 0. With w the groups' shares,

    mean[g] = (m[g] − M) / √V     sd[g] = exp(l[g]) / √V
    M = Σ w m                     V = Σ w (exp(2 l) + (m − M)²)

so that together they always have mean 0 and SD 1. J counts the free numbers.
"""

from math import log
from typing import NamedTuple

import numpy as np

from ogive.engine.arrays import Floats
from ogive.engine.calibration.grouping import MIN_GROUP_RECORDS, Grouping
from ogive.engine.quadrature import Grid

# On a short test, a small group's likelihood can be highest at an SD of 0, which no grid resolves.
_MOST_LOG_RATIO = log(5)


class Moments(NamedTuple):
    means: Floats  # (G,)
    sds: Floats
    jacobian: Floats  # (G, 2, J): of each mean and log SD

    def log_weights(self, grid: Grid) -> Floats:
        """(G, Q)"""
        if len(self.means) == 1:
            return grid.log_weights[None]
        return grid.log_weights_of(self.means, self.sds)

    def scores(self, grid: Grid) -> Floats:
        """The derivatives of `log_weights`, (G, J, Q)."""
        own = (grid.nodes - self.means[:, None]) / self.sds[:, None]
        slope = grid.family.derivatives(own)[0]
        by_moment = np.array([-slope / self.sds[:, None], -slope * own - 1])
        return np.asarray(self.jacobian.mT @ by_moment.swapaxes(0, 1))


class Subpopulations:
    def __init__(self, grouping: Grouping) -> None:
        self.grouping = grouping
        sizes = grouping.sizes[: grouping.estimated]
        has_mean = np.arange(len(sizes)) != sizes.argmax()
        # Each number's kind, 0 for a mean and 1 for a log SD, and its group.
        self.kinds, groups = np.nonzero([has_mean, has_mean & (sizes >= MIN_GROUP_RECORDS)])
        self._shares, self.size = sizes / sizes.sum(), len(groups)
        # The numbers' sampling variances, were abilities known.
        self.variances: Floats = (1 / sizes[groups] + 1 / sizes.max()) / (1 + self.kinds)
        # The derivatives of each group's m and l in the numbers, (G, 2, J).
        self._selection = np.zeros((len(sizes), 2, self.size))
        self._selection[groups, self.kinds, np.arange(self.size)] = 1
        count = len(grouping.labels)
        self._pooled = Moments(np.zeros(count), np.ones(count), np.zeros((count, 2, self.size)))

    def moments(self, numbers: Floats) -> Moments:
        """`numbers` holds all the means, and then all the log SDs."""
        if not self.size:
            return self._pooled
        shares, count = self._shares, len(self._shares)
        m, unbent = (self._selection @ numbers).T
        bend = np.tanh(unbent / _MOST_LOG_RATIO)
        variances, centred = np.exp(2 * _MOST_LOG_RATIO * bend), m - shares @ m
        total = float(shares @ (variances + centred**2))
        by_m, by_l = self._selection[:, 0], self._selection[:, 1] * (1 - bend**2)[:, None]
        by_log_root = ((shares * centred) @ by_m + (shares * variances) @ by_l) / total
        means, sds, jacobian = (each.copy() for each in self._pooled)
        means[:count], sds[:count] = centred / total**0.5, np.sqrt(variances / total)
        jacobian[:count, 0] = (by_m - shares @ by_m - centred[:, None] * by_log_root) / total**0.5
        jacobian[:count, 1] = by_l - by_log_root
        return Moments(means, sds, jacobian)
