"""Scores from the test characteristic curve: the θ at which Σ E[points | θ] is the raw score.

The standard error is the delta method's, √Var(raw score | θ) over the curve's slope.
"""

from collections.abc import Callable, Hashable

import numpy as np

from ogive.engine.arrays import Floats, Indices
from ogive.engine.responses import Responses
from ogive.engine.scoring.pointwise import Pointwise
from ogive.engine.scoring.posterior import Posterior
from ogive.engine.scoring.roots import solve

# No θ is expected to get a perfect score, or one at or below chance. Those count as this many
# points inside the curve's range, so that a perfect paper has a score and can pass. With
# half points it is this many halves, and so on, or the next score down could overtake it.
EXTREME_ADJUSTMENT = 0.3
_FAR = 1e6
_ROUNDING = 5e-10  # in a sum of points
_REMEMBERED = 2048  # raw scores on forms


class Inverter:
    """Gives `tcc` scores, and works out each raw score on a form only once."""

    def __init__(self, pointwise: Callable[[Responses], Pointwise]) -> None:
        self._pointwise = pointwise
        self._remembered: dict[Hashable, tuple[float, float] | None] = {}

    def scores(self, part: Posterior, responses: Responses) -> Floats:
        """Return θ and its SE, (2, R), for the records whose posteriors are in `part`."""
        bounds = (responses.offsets[part.records + end].tolist() for end in (0, 1))
        keys = [
            (responses.item[own].tobytes(), responses.scheduled[own].tobytes(), raw_score)
            for own, raw_score in zip(map(slice, *bounds), part.raw_score.tolist(), strict=True)
        ]
        known = {key: self._remembered.get(key) for key in keys}
        if new := {key: at for at, key in enumerate(keys) if known[key] is None}:
            at = np.array(list(new.values()))
            points = self._pointwise(responses.take(part.records[at]))
            theta, se = invert(points, part.raw_score[at], part.peaks[at], part.se[at])
            known.update(zip(new, zip(theta.tolist(), se.tolist(), strict=True), strict=True))
            if len(self._remembered) >= _REMEMBERED:
                self._remembered.clear()
            self._remembered.update((key, known[key]) for key in list(new)[:_REMEMBERED])
        return np.array([known[key] for key in keys]).T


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
