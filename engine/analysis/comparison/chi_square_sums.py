"""The upper tail of a weighted sum of independent χ² variables with one degree of freedom each."""

from math import copysign, log, sqrt

import numpy as np
from scipy.special import ndtr

from ogive.engine.arrays import Floats

_NEGLIGIBLE = 1e-9


def upper_tail(weights: Floats, x: float) -> float:
    """Return P(Σ weights × χ² > x), for weights of either sign.

    It uses Barndorff-Nielsen's saddlepoint formula.

    Its error is relative, so it holds in the tail: under 10% at p = 1e-6 with a single weight,
    which is its worst case, and under 2% with four equal ones.
    """
    from scipy.optimize import brentq  # slow to load, so kept out of start-up

    largest = np.abs(weights).max(initial=0)
    if not largest:
        return float(x < 0)
    weights, x = weights[np.abs(weights) > _NEGLIGIBLE * largest] / largest, x / largest

    def excess(t: float) -> float:
        return float((weights / (1 - 2 * t * weights)).sum() - x)

    # The moment generating function exists between these.
    low = (1 - _NEGLIGIBLE) / (2 * min(weights.min(), -_NEGLIGIBLE))
    high = (1 - _NEGLIGIBLE) / (2 * max(weights.max(), _NEGLIGIBLE))
    if excess(low) >= 0 or excess(high) <= 0:
        return float(excess(low) >= 0)
    t = brentq(excess, low, high, maxiter=200)
    variance = 2 * float(((weights / (1 - 2 * t * weights)) ** 2).sum())
    v = t * sqrt(variance)
    if abs(v) < 1e-3:  # at the mean the formula is 0 / 0; this is its limit
        return float(ndtr(-v - 8 * (weights**3).sum() / (6 * variance**1.5)))
    w = copysign(sqrt(2 * t * x + np.log1p(-2 * t * weights).sum()), t)
    return float(ndtr(-w - log(v / w) / w))
