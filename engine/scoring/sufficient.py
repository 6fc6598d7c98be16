"""EAPs of many records on one form, under models in which a weighted raw score is sufficient.

Under Rasch, the 2PL, the PCM and the GPCM, with t = Σ a × points, the posterior is

    p(θ | t) ∝ exp(tθ) × prior(θ) × Π P(no points | θ)

so the derivative in t of each of its cumulants is the next one. They are integrated at a few
hundred knots, and a Taylor series from the nearest gives any record's mean and variance.
"""

from collections.abc import Callable, Sequence
from itertools import accumulate, repeat
from math import ceil, factorial
from typing import Any, NamedTuple

import numpy as np

from ogive.engine.arrays import Floats, Indices
from ogive.engine.curves import ILLEGAL, RowFinder
from ogive.engine.parameters import Parameters
from ogive.engine.quadrature import exponentiate
from ogive.engine.responses import Outcome, Responses
from ogive.engine.scoring.posterior import moment_rows, moments
from ogive.engine.scoring.table import AGREEMENT, TAIL, ScoringTable

_FEWEST_RECORDS = 2000
_KNOT_SPACING = 0.06  # over the largest posterior SD
_LAST_TERM = 1e-7  # the most that the variance's series may still change it by, as a share
_CELLS = 1 << 15  # widened to floats at once


class Series(NamedTuple):
    """The posteriors at evenly spaced values of t, and where each record lies among them."""

    heights: Floats  # (Q, knots), in proportion to the density
    deviations: Floats  # (Q, knots): each node less the knot's mean
    cumulants: Floats  # (6, knots)
    nearest: Indices  # (R,) each record's knot
    away: Floats  # (R,) its t less the knot's

    def moments(self) -> tuple[Floats, Floats]:
        """Return each record's posterior mean and SD."""
        own = self.cumulants.take(self.nearest, axis=1)
        return self._sum(own), np.sqrt(self._sum(own[1:]))

    def integrals(self, weights: Floats) -> Floats:
        """Apply (X, Q) `weights` to each record's posterior, up to a factor of its own: (X, R)."""
        terms = accumulate(repeat(self.deviations, 5), np.multiply, initial=self.heights)
        return self._sum([(weights @ term).take(self.nearest, axis=1) for term in terms])

    def _sum(self, derivatives: Floats | Sequence[Floats]) -> Floats:
        total: Floats = derivatives[-1] / factorial(len(derivatives) - 1)
        for order in reversed(range(len(derivatives) - 1)):
            total *= self.away
            total += derivatives[order] / factorial(order)
        return total


Expansion = tuple[Series, ScoringTable, list[Any]]


def expand(
    parameters: Parameters,
    finder: RowFinder,
    responses: Responses,
    table_for: Callable[[int], ScoringTable],
) -> Expansion | None:
    """Return the series, the table under it, and the fields of `Scores`.

    None unless there are many records, all on one form, and the weighted raw score is sufficient.
    `table_for` gives a table for records of some length.
    """
    is_linear = all(model.has_linear_log_odds for model, _ in parameters.functions.kinds)
    lookup = finder.columns(responses) if is_linear and len(responses) >= _FEWEST_RECORDS else None
    if lookup is None or not (counts := lookup[:, Outcome.WRONG] != finder.index.ignored_row).any():
        return None
    if (lookup[:, : int(responses.outcome.max()) + 1] == ILLEGAL).any():
        finder.rows(responses)  # refuses a score that an item lacks
    curves, weights = lookup[counts, Outcome.WRONG], np.zeros((len(counts), 2))
    weights[counts, 0], weights[counts, 1] = parameters.functions.a[curves], 1
    points, step = responses.points.reshape(len(responses), -1), _CELLS // len(counts) + 1
    parts = [points[at : at + step].astype(float) @ weights for at in range(0, len(points), step)]
    t, raw_scores = np.concatenate(parts).T

    table = table_for(len(curves))
    logs = table.logs[curves].sum(axis=0) + table.grid.log_weights
    if (series := _series(table.nodes, logs, t)) is None:
        return None
    items = np.full(len(t), len(curves))
    return series, table, [*series.moments(), items, finder.index.categories.raw_scores(raw_scores)]


def _series(nodes: Floats, logs: Floats, t: Floats) -> Series | None:
    """Place knots for the densities exp(tθ + logs). None if it would take too many."""
    low, high = t.min(), t.max() + 1e-6
    if (rough := _at_knots(nodes, logs, np.linspace(low, high, 33))) is None:
        return None
    largest_sd = np.sqrt(rough[-1][1].max())
    count = 2 + ceil((high - low) * max(largest_sd / _KNOT_SPACING, _rate(rough[-1])))
    knots, spacing = np.linspace(low, high, count, retstep=True)
    if count > len(t) // 2 or (found := _at_knots(nodes, logs, knots)) is None:
        return None
    if spacing * _rate(found[-1]) > 2:  # the rough knots missed a sharper bend
        return None
    nearest = ((t - low) / spacing + 0.5).astype(np.intp)
    return Series(*found, nearest, t - knots.take(nearest))


def _rate(cumulants: Floats) -> float:
    """Return the knots needed per unit of t, for the series' last term to stay negligible."""
    return float((np.abs(cumulants[-1] / cumulants[1]).max() / (24 * _LAST_TERM)) ** 0.25)


def _at_knots(nodes: Floats, logs: Floats, t: Floats) -> tuple[Floats, Floats, Floats] | None:
    """The first three fields of `Series`. None if the grid is too coarse or too short."""
    heights = np.outer(nodes, t) + logs[:, None]
    exponentiate(heights)
    totals = moment_rows(nodes) @ heights
    mean, m2, margin = moments(AGREEMENT, *totals)
    # The density is log-concave, so it only falls beyond the ends.
    if margin.min() <= 0 or heights[[0, -1]].max() >= np.exp(TAIL):
        return None
    deviations = nodes[:, None] - mean
    terms = heights * deviations * deviations / totals[0]
    m3, m4, m5, m6 = (np.multiply(terms, deviations, out=terms).sum(axis=0) for _ in range(4))
    sixth = m6 - 15 * m4 * m2 - 10 * m3**2 + 30 * m2**3
    return heights, deviations, np.stack([mean, m2, m3, m4 - 3 * m2**2, m5 - 10 * m3 * m2, sixth])
