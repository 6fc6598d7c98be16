"""Scores that maximise something: the posterior, Warm's weighted likelihood, or the likelihood."""

from collections.abc import Callable

import numpy as np

from ogive.engine.arrays import Floats, Mask
from ogive.engine.errors import NotConverged
from ogive.engine.population import Population
from ogive.engine.scoring.pointwise import Pointwise

METHODS = ("eap", "map", "wle", "ml")

_TOLERANCE = 1e-10
_REACH = 60.0  # from the posterior's mode; a function that still rises there has no maximum
_MAX_STEPS = 200


def maximise(
    method: str, points: Pointwise, population: Population, start: Floats, spread: Floats
) -> tuple[Floats, Floats]:
    """θ and its SE, or NaN with no finite maximum. Of several, it is the one above `start`."""

    def gradient(theta: Floats) -> Floats:
        at = points.at(theta)
        slope = points.per_record(points.observed(at.slopes))
        if method == "map":
            slope += population.derivatives(theta)[0]
        if method == "wle":
            bias = points.per_record(-at.slopes[0] * (at.curvatures[1] + at.slopes[1] ** 2))
            information = points.per_record(at.information)
            # Where information underflows, the weight still pulls back towards the items.
            pull = np.sign(points.centres - theta)
            slope += np.divide(bias, 2 * information, out=pull, where=information > 1e-250)
        return slope

    if method == "ml":  # all right or all wrong has no maximum, though underflow can fake one
        right, wrong = (
            points.per_record(side.astype(float)) for side in (points.right, ~points.right)
        )
        start = np.where(right * wrong, start, np.nan)
    theta, found = _climb(gradient, start, spread)
    precision = points.per_record(points.at(theta).information)
    if method == "map":
        precision -= population.derivatives(theta)[1]
    found &= precision > 0
    return np.where(found, theta, np.nan), np.where(found, precision, np.nan) ** -0.5


def _climb(
    gradient: Callable[[Floats], Floats], start: Floats, spread: Floats
) -> tuple[Floats, Mask]:
    """Secant steps within a bracket, for each record by itself. Also says which found a root."""
    theta, slope = start.copy(), gradient(start)
    uphill = np.where(slope < 0, -1.0, 1.0)
    near, far = start.copy(), np.full_like(start, np.nan)  # the root lies between, once far is set
    step = np.clip(slope * spread**2, -1, 1) + uphill * 1e-3 * spread
    moving = np.isfinite(start)
    for count in range(_MAX_STEPS):
        before, theta = slope, np.where(moving, theta + step, theta)
        slope = gradient(theta)
        # Far out a gradient underflows to 0, which is no crossing.
        crossed = slope * uphill < 0
        near, far = np.where(crossed, near, theta), np.where(crossed, theta, far)
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            secant = slope * step / (before - slope)
        is_open = np.isnan(far)
        inside = (theta + secant - near) * (theta + secant - far) <= 0
        # Beside a very steep point the secant is tiny, without the root being near.
        inside &= (np.abs(secant) > _TOLERANCE) | (np.abs(slope) < 1e-6)
        # Every fourth step halves the bracket, so that a crawling secant cannot stall.
        closing = np.where(inside & (count % 4 != 3 or count < 8), secant, (near + far) / 2 - theta)
        # Aim a little past the root, or a one-sided approach would never close the bracket.
        ahead = np.where(
            (secant * uphill > 0) & (count < 8), 1.2 * np.abs(secant) + 10 * _TOLERANCE, np.inf
        )
        step = np.where(is_open, uphill * np.minimum(ahead, 4 * np.abs(step) + spread), closing)
        moving &= np.where(is_open, np.abs(theta - start) < _REACH, np.abs(step) > _TOLERANCE)
        if not moving.any():
            return theta, ~is_open
    raise NotConverged("The search for a score did not settle. Use the method eap.")
