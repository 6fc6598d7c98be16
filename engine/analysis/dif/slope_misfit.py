"""The false drift that a model without slopes shows when a new cohort differs in ability."""

import numpy as np

from ogive.engine.analysis.dif.contrasts import Allowance
from ogive.engine.analysis.dif.shifts import ItemShifts
from ogive.engine.arrays import Floats
from ogive.engine.parameters import Parameters
from ogive.engine.pool import item_information
from ogive.engine.population import Population
from ogive.engine.quadrature import weighted_abilities


def misfit_shifts(parameters: Parameters, tilted: ItemShifts, population: Population) -> Allowance:
    """Estimate the shifts that unchanged items would show in `population` for want of slopes.

    A model without slopes gets a steep or flat item right only where it was calibrated. So that
    this allowance cannot hide a leak or a wrong key, it stops at twice the slope, and a falling
    curve gets none.
    """
    origin = parameters.population
    moves = (_pivots(parameters, population) - _pivots(parameters, origin)) / origin.sd
    moves[tilted.estimates[:, 1] < -origin.sd] = 0
    tilts = tilted.estimates[:, 1].clip(-origin.sd, origin.sd)
    tilts -= np.average(tilts, weights=tilted.given)
    variances = np.minimum(tilted.covariances[:, 1, 1], origin.sd**2)
    return Allowance(-tilts * moves, variances * moves**2)


def _pivots(parameters: Parameters, population: Population) -> Floats:
    """Return each item's mean θ in a population, weighted by its information."""
    theta, density = weighted_abilities(population)
    weights = item_information(parameters, theta) * density
    totals = np.maximum(weights.sum(axis=1), np.finfo(float).tiny)
    return np.asarray(weights @ theta / totals)
