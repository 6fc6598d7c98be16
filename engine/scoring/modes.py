"""Scores that maximise something. With l the log-likelihood and I the information, θ solves

    ml    l' = 0
    map   l' + (log prior)' = 0
    wle   l' + J / 2I = 0, where J = Σ P'P'' / P(1 − P)      (Warm's weighted likelihood)

All arrays are (R,).
"""

import numpy as np

from ogive.engine.arrays import Floats
from ogive.engine.population import Population
from ogive.engine.scoring.pointwise import Pointwise
from ogive.engine.scoring.roots import solve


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
            inwards = np.sign(points.centres - theta)
            slope += np.divide(bias, 2 * information, out=inwards, where=information > 1e-250)
        return slope

    if method == "ml":  # all right or all wrong has no maximum, though underflow can fake one
        right, wrong = (
            points.per_record(side.astype(float)) for side in (points.right, ~points.right)
        )
        start = np.where(right * wrong, start, np.nan)
    theta = solve(gradient, start, spread)
    precision = points.per_record(points.at(theta).information)
    if method == "map":
        precision -= population.derivatives(theta)[1]
    found = np.isfinite(theta) & (precision > 0)
    return np.where(found, theta, np.nan), np.where(found, precision, np.nan) ** -0.5
