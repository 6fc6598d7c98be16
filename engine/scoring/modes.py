"""Scores that maximise something. With l the log-likelihood and I the information, θ solves

    ml    l' = 0
    map   l' + (log prior)' = 0
    wle   l' + J / 2I = 0, where J = Σ P'P'' / P over categories   (Warm's weighted likelihood)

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
    """Return each record's θ and SE by ml, map or wle, or NaN if there is no finite maximum.

    Of several maxima, it finds the one that is uphill from `start`. `spread` is about the SE.
    """

    def gradient(theta: Floats) -> Floats:
        at = points.at(theta, order=2 if method == "wle" else 1)
        slope = points.per_record(points.observed(at.slopes))
        if method == "map":
            slope += population.derivatives(theta)[0]
        if method == "wle":
            bends = at.curvatures + at.slopes**2
            bias = points.per_record(points.categories.covariance(at.logs, at.slopes, bends))
            information = points.per_record(points.information(at))
            # Where information underflows, the weight still pulls back towards the items.
            inwards = np.sign(points.centres - theta)
            slope += np.divide(bias, 2 * information, out=inwards, where=information > 1e-250)
        return slope

    if method == "ml":  # no points or full marks has no maximum, though underflow can fake one
        earned, lost = map(
            points.per_record, (points.points, points.categories.max_score - points.points)
        )
        start = np.where(earned * lost, start, np.nan)
    theta = solve(gradient, start, spread)
    precision = points.test_information(theta)
    if method == "map":
        precision -= population.derivatives(theta)[1]
    found = np.isfinite(theta) & (precision > 0)
    return np.where(found, theta, np.nan), np.where(found, precision, np.nan) ** -0.5
