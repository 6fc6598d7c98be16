"""One grid on which nearly every record can be scored by adding up rows of a table."""

from math import sqrt

import numpy as np

from ogive.engine.arrays import Floats, Indices
from ogive.engine.blocks import Block
from ogive.engine.parameters import Parameters
from ogive.engine.points import exact
from ogive.engine.quadrature import LOG_FLOOR, Grid, exponentiate, pieces
from ogive.engine.scoring.posterior import Posterior, moment_rows, moments

# Every second node must agree with the rest this closely. The whole grid, which resolves every
# feature, is then far closer: its error is of the order of this number's square, or less.
AGREEMENT = 1e-4
# How far the prior's log-density has fallen at the ends: at ±5 and ±8.5 SD if it is normal.
NARROW, WIDE = 12.5, 36.0
TAIL = -25.0  # the most that the log-posterior may reach beyond the ends, from its peak
_STEEPNESS_SPACING = 0.4  # over the steepest slope
_SE_SPACING = 0.6  # times the smallest standard error expected
_MAX_CELLS = 1 << 22
_FAR = 1e6  # in SDs: where a curve has levelled off, or the prior has nothing left
_EXTRAS = 4

Single = tuple[float, float, int, float]  # θ, its SE, the items and the raw score


class ScoringTable:
    """The rows of `CurveIndex.table`, on a grid fine enough for records of a given length.

    Four more columns are summed along with the nodes: bounds on the log-posterior below and
    above the grid, the number of items and the points. With those bounds no second peak
    can hide outside the grid.
    """

    def __init__(self, parameters: Parameters, grid: Grid) -> None:
        index, self.grid = parameters.index, grid
        self._population, self._categories = parameters.population, index.categories
        self.nodes = self._population.theta(grid.nodes)
        self._moment_rows = moment_rows(grid.nodes)
        self._rows = rows = np.empty((index.row_count, len(self.nodes) + _EXTRAS))
        for part in pieces(len(self.nodes), len(rows)):
            self.logs[:, part] = index.table(parameters.functions.logs(self.nodes[part]))
        ends = parameters.functions.logs(
            self._population.theta(np.array([-_FAR, *grid.nodes[[0, -1]], _FAR]))
        )
        # On any interval, a row is at most its falling part at the left plus its rising part at
        # the right.
        rising = index.categories.rising(ends)
        rows[:, -4:-2] = index.table((ends - rising)[:, ::2] + rising[:, 1::2])
        rows[:, -2], rows[:, -1] = np.arange(len(rows)) != index.ignored_row, index.row_points
        self._prior = np.concatenate([grid.log_weights, grid.log_weights[[0, -1]], [0, 0]])

    @property
    def logs(self) -> Floats:
        """The log-probability of each table row at each node: (rows, Q)."""
        return self._rows[:, :-_EXTRAS]

    def score_few(self, rows: Indices) -> tuple[list[Single | None], Floats]:
        """Score a few records with these (R, n) rows, and return their (R, Q) heights too.

        A record gets None if this grid is too coarse or too short for it. This does the work of
        `posteriors` in as few NumPy calls as can be, which for one record is five times as fast.
        """
        sums = np.add.reduce(self._rows.take(rows, axis=0), axis=1)
        sums += self._prior
        peaks = np.maximum.reduce(sums[:, :-_EXTRAS], axis=1, keepdims=True)
        heights = np.exp(np.maximum(sums[:, :-_EXTRAS] - peaks, LOG_FLOOR))
        columns = peaks, sums[:, -_EXTRAS:], heights.dot(self._moment_rows.T)
        centre, sd, found = self._population.mean, self._population.sd, list[Single | None]()
        for peak, below, above, items, raw, *totals in np.concatenate(columns, axis=1).tolist():
            mean, variance, margin = moments(AGREEMENT, *totals)
            if items and margin > 0 and max(below, above) < peak + TAIL:
                found.append((centre + sd * mean, sd * sqrt(variance), int(items), exact(raw)))
            else:
                found.append(None)
        return found, heights

    def posteriors(self, block: Block) -> tuple[Posterior, Indices]:
        """Return the posteriors that this grid integrates exactly, and the other records."""
        sums = block.as_floats().sums(self._rows, self._prior)
        heights, (below, above, items, raw) = sums[:-_EXTRAS], sums[-_EXTRAS:]
        peaks = exponentiate(heights)
        totals = self._moment_rows @ heights
        mean, variance, margin = moments(AGREEMENT, *totals)
        passed = (margin > 0) & (np.maximum(below, above) < peaks + TAIL)
        kept = slice(None) if passed.all() else passed
        posterior = Posterior(
            block.records[kept],
            self.nodes,
            heights,
            kept,
            self._population.theta(mean[kept]),
            self._population.sd * np.sqrt(variance[kept]),
            (peaks + np.log(totals[0]))[kept],
            items[kept].astype(np.intp),
            self._categories.raw_scores(raw[kept]),
        )
        return posterior, block.records[~passed]


def length_class(length: int, items: int) -> int:
    """Round a record's length up to 64, 256 and so on, so that like records share a grid.

    Short records need far fewer nodes than a whole bank of `items` would.
    """
    longest = 64
    while longest < min(length, items):
        longest *= 4
    return longest


def grid_for(parameters: Parameters, length: int, depth: float) -> Grid:
    """Build a grid that resolves the sharpest feature that `length` items can make anywhere.

    The check alone would miss a sharp edge far out in a posterior's tail.
    """
    population, family = parameters.population, parameters.population.standard
    steepest = parameters.functions.steepest * population.sd
    rough = _covering(parameters, min(_STEEPNESS_SPACING / steepest, family.max_spacing), depth)
    information = 0.0
    for part in pieces(len(rough.nodes), parameters.index.row_count):
        by_curve = parameters.functions.information(population.theta(rough.nodes[part]))
        by_item = np.maximum.reduceat(by_curve, parameters.index.first)
        most = np.sort(by_item, axis=0)[-length:].sum(axis=0).max()
        information = max(information, most * population.sd**2)
    return _covering(parameters, min(_SE_SPACING / sqrt(1 + information), rough.spacing), depth)


def _covering(parameters: Parameters, spacing: float, depth: float) -> Grid:
    """Build a grid of this spacing, cutting its ends short if its table would be too large."""
    family = parameters.population.standard
    reach = spacing * max(_MAX_CELLS // parameters.index.row_count, 32) / 2
    low, high = family.span(depth)
    return Grid.covering(family, max(low, family.mode - reach), min(high, reach), spacing)
