"""EAPs of many records on one form, under models in which a weighted raw score says all.

Under Rasch, the 2PL, the PCM and the GPCM, with t = Σ a × points, the posterior is

    p(θ | t) ∝ exp(tθ) × prior(θ) × Π P(no points | θ)

so the derivative in t of each of its cumulants is the next one. They are integrated at a few
hundred knots, and a Taylor series from the nearest gives any record's mean and variance.
"""

from math import ceil, factorial

import numpy as np

from ogive.engine.arrays import Floats, Indices
from ogive.engine.curves import ILLEGAL, RowFinder
from ogive.engine.parameters import Parameters
from ogive.engine.quadrature import Grid, exponentiate
from ogive.engine.responses import Outcome, Responses
from ogive.engine.scoring.posterior import moment_rows, moments
from ogive.engine.scoring.table import AGREEMENT, TAIL, WIDE, grid_for

_FEWEST_RECORDS = 2000
_KNOT_SPACING = 0.06  # over the largest posterior SD
_LAST_TERM = 1e-7  # the most that the variance's series may still change it by, as a share
_CELLS = 1 << 15  # widened to floats at once


def eaps(
    parameters: Parameters, finder: RowFinder, responses: Responses
) -> tuple[Floats, Floats, Indices, Indices] | None:
    """θ, its SE, the items scored and the raw score. None where this way does not serve."""
    is_linear = all(model.has_linear_log_odds for model, _ in parameters.functions.kinds)
    if not (is_linear and len(responses) >= _FEWEST_RECORDS and responses.is_matrix):
        return None
    lookup = finder.lookup[responses.item[: responses.common_length], 0]
    counts = lookup[:, Outcome.WRONG] != parameters.index.ignored_row
    if not counts.any() or (lookup[:, Outcome.WRONG] == ILLEGAL).any():
        return None
    if (lookup[:, : int(responses.outcome.max()) + 1] == ILLEGAL).any():
        finder.rows(responses)  # refuses a score that an item lacks
    curves, weights = lookup[counts, Outcome.WRONG], np.zeros((len(counts), 2))
    weights[counts, 0], weights[counts, 1] = parameters.functions.a[curves], 1
    points, step = responses.points.reshape(len(responses), -1), _CELLS // len(counts) + 1
    parts = [points[at : at + step].astype(float) @ weights for at in range(0, len(points), step)]
    t, raw_scores = np.concatenate(parts).T

    grid, population = grid_for(parameters, len(curves), WIDE), parameters.population
    nothing = parameters.functions.logs(population.theta(grid.nodes))[curves].sum(axis=0)
    if (found := _moments(grid, nothing + grid.log_weights, population.sd * t)) is None:
        return None
    theta, se = population.theta(found[0]), population.sd * np.sqrt(found[1])
    return theta, se, np.full(len(t), len(curves)), raw_scores.astype(np.intp)


def _moments(grid: Grid, logs: Floats, t: Floats) -> tuple[Floats, Floats] | None:
    """The mean and variance of the density exp(tu + logs), for each t."""
    low, high = t.min(), t.max() + 1e-6
    if (rough := _cumulants(grid, logs, np.linspace(low, high, 33))) is None:
        return None
    count = 2 + ceil((high - low) * max(np.sqrt(rough[1].max()) / _KNOT_SPACING, _rate(rough)))
    knots, spacing = np.linspace(low, high, count, retstep=True)
    if count > len(t) // 2 or (cumulants := _cumulants(grid, logs, knots)) is None:
        return None
    if spacing * _rate(cumulants) > 2:  # the rough knots missed a sharper bend
        return None
    nearest = ((t - low) / spacing + 0.5).astype(np.intp)
    own, away = cumulants.take(nearest, axis=1), t - knots.take(nearest)

    def series(derivatives: Floats) -> Floats:
        total: Floats = derivatives[-1] / factorial(len(derivatives) - 1)
        for order in reversed(range(len(derivatives) - 1)):
            total *= away
            total += derivatives[order] / factorial(order)
        return total

    return series(own), series(own[1:])


def _rate(cumulants: Floats) -> float:
    """One over the furthest that the series may reach from these knots."""
    return float((np.abs(cumulants[-1] / cumulants[1]).max() / (24 * _LAST_TERM)) ** 0.25)


def _cumulants(grid: Grid, logs: Floats, t: Floats) -> Floats | None:
    """The first six, (6, len(t)). None if the grid will not do."""
    heights = np.outer(grid.nodes, t) + logs[:, None]
    exponentiate(heights)
    totals = moment_rows(grid.nodes) @ heights
    mean, m2, margin = moments(AGREEMENT, *totals)
    # The density is log-concave, so it only falls beyond the ends.
    if margin.min() <= 0 or heights[[0, -1]].max() >= np.exp(TAIL):
        return None
    deviations = grid.nodes[:, None] - mean
    heights *= deviations * deviations / totals[0]
    m3, m4, m5, m6 = (np.multiply(heights, deviations, out=heights).sum(axis=0) for _ in range(4))
    sixth = m6 - 15 * m4 * m2 - 10 * m3**2 + 30 * m2**3
    return np.stack([mean, m2, m3, m4 - 3 * m2**2, m5 - 10 * m3 * m2, sixth])
