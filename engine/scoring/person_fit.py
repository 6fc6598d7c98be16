"""Whether a pattern of responses is one that the model would produce.

    lz* = Σ (w[observed] − E w) / √Σ Var w        w = log P − c (log P)'

This is Snijders's (2001) statistic, in the form that Sinharay (2016) gave it for partial credit.
"""

import numpy as np

from ogive.engine.arrays import Floats
from ogive.engine.scoring.pointwise import Pointwise


def lz_star(points: Pointwise, theta: Floats) -> Floats:
    """Return each record's standardised log-likelihood, allowing for θ being an estimate: (R,).

    c strips the log-probabilities of the part that moving θ would absorb, so it holds for any
    estimator. NaN where nothing is left, as with one right-or-wrong item.
    """
    at, categories = points.at(theta), points.categories
    chances = np.exp(at.logs)
    centred = at.logs - categories.per_curve(chances * at.logs)[categories.curve]

    def total(terms: Floats) -> Floats:
        return points.per_record(categories.per_curve(chances * terms))

    with np.errstate(divide="ignore", invalid="ignore"):
        absorbed = total(centred * at.slopes) / points.per_record(points.information(at))
        weights = centred - absorbed[points.record[categories.curve]] * at.slopes
        spread = np.sqrt(total(weights**2))
        return np.where(spread > 1e-6, points.per_record(points.observed(weights)) / spread, np.nan)
