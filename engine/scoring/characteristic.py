"""Scores from the test characteristic curve: the θ at which Σ E[points | θ] is the raw score.

The standard error is the delta method's, √Var(raw score | θ) over the curve's slope.
"""

from math import comb

import numpy as np
from numpy.polynomial.polynomial import polyder
from scipy.sparse import csr_array

from ogive.engine.arrays import Floats, Indices
from ogive.engine.curves import RowFinder
from ogive.engine.parameters import Parameters
from ogive.engine.quadrature import pieces
from ogive.engine.responses import Responses
from ogive.engine.scoring.pointwise import Pointwise
from ogive.engine.scoring.roots import solve
from ogive.engine.scoring.table import grid_for

# No θ is expected to get a perfect score, or one at or below chance. Those count as this many
# points inside the curve's range, so that a perfect paper has a score and can pass. With
# half points it is this many halves, and so on, or the next score down could overtake it.
EXTREME_ADJUSTMENT = 0.3
_FAR = 1e6
_ROUNDING = 5e-10  # in a sum of points
_DEPTH = 20.0  # of the prior at the table's ends, which are at ±6.3 SD if it is normal
_TOLERANCE = 1e-8  # of θ

# A polynomial goes through the curve at these steps from the middle of the root's interval.
_STEPS = np.arange(12) - 5.5
_POLYNOMIAL = np.linalg.inv(np.vander(_STEPS, increasing=True)).T
_SLOPE = polyder(_POLYNOMIAL, axis=1)
# The highest difference, scaled as the next term of the series, gauges what that leaves out.
_ERROR = np.array([(-1) ** k * comb(11, k) for k in range(12)]) * 2.2e-4


class CharacteristicTable:
    """Gives `tcc` scores, from the mean and variance of each curve's points on a grid.

    Summing a record's rows gives its whole curve. Where that is too flat to interpolate, or the
    score lies beyond the grid, the root is searched for on the curves themselves.
    """

    def __init__(self, parameters: Parameters, finder: RowFinder) -> None:
        self._parameters, self._finder, index = parameters, finder, parameters.index
        grid = parameters.population.theta(grid_for(parameters, 1, _DEPTH).nodes)
        categories, count = index.categories, len(grid) * 3 // 2  # more than an integral needs
        self._nodes = nodes = np.linspace(grid[0], grid[-1], count)
        # The curves come first, then a row of zeros for ignored items, then the items' averages.
        self._row_of = np.append(categories.curve, len(index) + np.arange(1 + len(index.items)))
        self._rows = np.zeros((self._row_of[-1] + 1, 2 * count))
        means, variances = np.hsplit(self._rows, 2)
        for part in pieces(count, index.row_count):
            weighted = np.exp(parameters.functions.logs(nodes[part]))
            for moment in (means, variances):
                weighted *= categories.points[:, None]
                moment[: len(index), part] = own = categories.per_curve(weighted)
                moment[len(index) + 1 :, part] = index.averaged(own)
        variances -= means**2

    def scores(self, responses: Responses, rows: Indices, raw_scores: Indices | Floats) -> Floats:
        """Return θ and its SE, (2, R), for records with these table `rows` and raw scores."""
        entries = np.ones(len(rows)), self._row_of.take(rows), responses.offsets
        sums = np.asarray(csr_array(entries, (len(responses), len(self._rows))) @ self._rows, float)
        found, start = self._interpolated(sums, raw_scores)
        if len(left := np.flatnonzero(np.isnan(found[1]))):
            # On a form these are a few extreme scores, which many records share.
            bounds = (responses.offsets[left + end].tolist() for end in (0, 1))
            curves = (entries[1][own].tobytes() for own in map(slice, *bounds))
            first: dict[tuple[bytes, float], int] = {}
            keys = zip(curves, raw_scores[left].tolist(), strict=True)
            like = [first.setdefault(key, at) for key, at in zip(keys, left.tolist(), strict=True)]
            some = np.array(list(first.values()))
            points = Pointwise(self._parameters, self._finder, responses.take(some))
            found[:, some] = invert(points, raw_scores[some], start[some], np.ones(len(some)))
            found[:, left] = found[:, like]
        return found

    def _interpolated(self, sums: Floats, raw_scores: Indices | Floats) -> tuple[Floats, Floats]:
        """Return θ and its SE, with NaN for an SE if either is in doubt, and the nearest nodes."""
        nodes, count, half = self._nodes, len(self._nodes), len(_STEPS) // 2
        above = np.count_nonzero(sums[:, :count] < raw_scores[:, None], axis=1)
        middle = above.clip(half, count - half)
        cells = (middle + np.arange(-half, sums.size - half, 2 * count))[:, None] + range(2 * half)
        excess, variances = sums.take(cells) - raw_scores[:, None], sums.take(cells + count)
        values, slopes, spacing = excess @ _POLYNOMIAL, excess @ _SLOPE, nodes[1] - nodes[0]
        with np.errstate(all="ignore"):
            at = excess[:, half - 1] / (excess[:, half - 1] - excess[:, half]) - 0.5
            for _ in range(3):  # Newton's steps
                powers = np.vander(at, 2 * half, increasing=True)
                slope = np.vecdot(slopes, powers[:, :-1])
                at -= (step := np.vecdot(values, powers) / slope)
            se = np.sqrt(np.vecdot(variances @ _POLYNOMIAL, powers)) * spacing / slope
            error = np.abs(step) + (np.abs(excess @ _ERROR) + _ROUNDING / 1000) / np.abs(slope)
        is_sure = (above == middle) & (error * spacing < _TOLERANCE)
        found = np.array([nodes[middle] + (at - 0.5) * spacing, np.where(is_sure, se, np.nan)])
        return found, nodes[above.clip(max=count - 1)]


def invert(
    points: Pointwise, raw_scores: Indices | Floats, start: Floats, spread: Floats
) -> tuple[Floats, Floats]:
    """Find the θ at which each record's raw score is expected, and its SE."""

    def expected(theta: Floats) -> Floats:
        return points.per_record(points.expected(theta))

    floor, ceiling = (expected(np.full(len(start), end)) for end in (-_FAR, _FAR))
    parts, inside = points.parts, EXTREME_ADJUSTMENT / points.parts
    next_up = (np.floor(floor * parts + _ROUNDING) + 1) / parts
    lowest = np.minimum(floor + inside, (floor + next_up) / 2)
    target = np.where(raw_scores > floor + _ROUNDING, raw_scores, lowest)
    target = np.where(raw_scores < ceiling - _ROUNDING, target, ceiling - inside)
    # One nearly flat item can put a perfect score hundreds of units out, and it must still pass.
    theta = solve(lambda at: target - expected(at), start, spread, reach=2 * _FAR)
    _, variance, slope = points.raw_score_moments(theta)
    with np.errstate(divide="ignore", invalid="ignore"):
        se = np.sqrt(variance) / slope
    found = np.isfinite(theta + se)
    return np.where(found, theta, np.nan), np.where(found, se, np.nan)
