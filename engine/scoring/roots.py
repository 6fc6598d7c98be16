"""Solving one estimating equation for each record, by secant steps within a bracket.

With SciPy's `elementwise.find_root` in its place, one record's WLE takes three times as long.
"""

from collections.abc import Callable

import numpy as np

from ogive.engine.arrays import Floats
from ogive.engine.errors import NotConverged

_TOLERANCE = 1e-10
_REACH = 60.0  # from the start; an equation that has not changed sign by then has no root
_MAX_STEPS = 200


def solve(
    equation: Callable[[Floats], Floats], start: Floats, spread: Floats, reach: float = _REACH
) -> Floats:
    """Find the nearest θ to `start` at which `equation` falls through 0, or NaN: (R,).

    `spread` is about θ's standard error, and sets the first step.
    """
    theta, slope = start.copy(), equation(start)
    uphill = np.where(slope < 0, -1.0, 1.0)
    near, far = start.copy(), np.full_like(start, np.nan)  # the root lies between, once far is set
    step = np.clip(slope * spread**2, -1, 1) + uphill * 1e-3 * spread
    moving = np.isfinite(start)
    for count in range(_MAX_STEPS):
        before, theta = slope, np.where(moving, theta + step, theta)
        slope = equation(theta)
        # Far out a value underflows to 0, which is no crossing.
        crossed = slope * uphill < 0
        near, far = np.where(crossed, near, theta), np.where(crossed, theta, far)
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            secant = slope * step / (before - slope)
        is_open = np.isnan(far)
        inside = (theta + secant - near) * (theta + secant - far) <= 0
        # Beside a very steep point the secant is tiny, without the root being near.
        inside &= (np.abs(secant) > _TOLERANCE) | (np.abs(slope) < 1e-6)
        # Every fourth step halves the bracket, in case the secant makes slow progress.
        closing = np.where(inside & (count % 4 != 3 or count < 8), secant, (near + far) / 2 - theta)
        # Aim a little past the root, or a one-sided approach would never close the bracket.
        ahead = np.where(
            (secant * uphill > 0) & (count < 8), 1.2 * np.abs(secant) + 10 * _TOLERANCE, np.inf
        )
        step = np.where(is_open, uphill * np.minimum(ahead, 4 * np.abs(step) + spread), closing)
        moving &= np.where(is_open, np.abs(theta - start) < reach, np.abs(step) > _TOLERANCE)
        if not moving.any():
            return np.where(is_open, np.nan, theta)
    raise NotConverged("The search for a score did not settle. Use the method eap.")
