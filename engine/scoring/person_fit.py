"""Whether a pattern of responses is one that the model would produce."""

import numpy as np

from ogive.engine.arrays import Floats
from ogive.engine.scoring.pointwise import Pointwise


def lz_star(points: Pointwise, theta: Floats) -> Floats:
    """Snijders' standardised log-likelihood, which allows for θ being an estimate.

    The log-odds are stripped of the part that moving θ would absorb, so it holds for any
    estimator. NaN where nothing is left, as with one item.
    """
    at = points.at(theta)
    log_odds, leverage = at.logs[1] - at.logs[0], at.slopes[1] - at.slopes[0]
    variance = np.exp(at.logs.sum(axis=0))
    with np.errstate(divide="ignore", invalid="ignore"):
        absorbed = points.per_record(variance * leverage * log_odds) / points.per_record(
            at.information
        )
        weights = log_odds - absorbed[points.record] * leverage
        residual = points.per_record((points.right - np.exp(at.logs[1])) * weights)
        spread = np.sqrt(points.per_record(variance * weights**2))
        return np.where(spread > 1e-6, residual / spread, np.nan)
