"""Scores from the test characteristic curve: the θ at which Σ E[points | θ] is the raw score.

The standard error is the delta method's, √Var(raw score | θ) over the curve's slope.
"""

import numpy as np

from ogive.engine.arrays import Floats, Indices
from ogive.engine.scoring.pointwise import Pointwise
from ogive.engine.scoring.roots import solve

# No θ is expected to get a perfect score, or one at or below chance. Those count as this many
# points inside the curve's range, so that a perfect paper has a score and can pass.
EXTREME_ADJUSTMENT = 0.3
_FAR = 1e6


def invert(
    points: Pointwise, raw_scores: Indices, start: Floats, spread: Floats
) -> tuple[Floats, Floats]:
    def expected(theta: Floats) -> Floats:
        return points.per_record(points.expected(theta))

    floor, ceiling = (expected(np.full(len(start), end)).round(9) for end in (-_FAR, _FAR))
    lowest = np.minimum(floor + EXTREME_ADJUSTMENT, (floor + np.floor(floor) + 1) / 2)
    target = np.where(raw_scores > floor, raw_scores, lowest)
    target = np.where(raw_scores < ceiling, target, ceiling - EXTREME_ADJUSTMENT)
    theta = solve(lambda at: target - expected(at), start, spread)
    _, variance, slope = map(points.per_record, points.moments(theta))
    with np.errstate(divide="ignore", invalid="ignore"):
        se = np.sqrt(variance) / slope
    found = np.isfinite(theta + se)
    return np.where(found, theta, np.nan), np.where(found, se, np.nan)
