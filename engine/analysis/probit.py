"""The constant that puts the complementary log-log link on the probit's scale."""

from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from ogive.engine.arrays import Floats

# The Gumbel's mean, as the paper rounds it. Unrounded, it would move d in the third decimal.
_SHIFT = round(np.euler_gamma, 3)


class ProbitScaling(NamedTuple):
    """The constant that brings the CLL link nearest to the probit, and the gap that is left."""

    constant: float
    largest_error: float  # in probability


@cache
def cll_to_probit() -> ProbitScaling:
    """Find the d at which the three extremes of Φ(θ) − (1 − exp(−exp(dθ − 0.577))) sum to zero.

    This is the rule in the appendix of Shim et al. (2023).
    """
    from scipy.optimize import brentq  # slow to load, so kept out of start-up

    constant = brentq(lambda d: _extremes(d).sum(), 1.2, 1.5)
    return ProbitScaling(constant, float(np.abs(_extremes(constant)).max()))


def _extremes(d: float) -> Floats:
    """Return the gaps between the distribution functions where their densities cross."""
    from scipy.optimize import brentq

    def log_density_ratio(theta: Floats | float) -> Floats:
        z = d * theta - _SHIFT
        return np.asarray(np.log(d * np.sqrt(2 * np.pi)) + z - np.exp(z) + theta**2 / 2)

    probes = np.linspace(-5, 5, 101)
    crossings = np.flatnonzero(np.diff(log_density_ratio(probes) > 0))
    theta = np.array(
        [brentq(lambda x: float(log_density_ratio(x)), *probes[at : at + 2]) for at in crossings]
    )
    return np.asarray(ndtr(theta) + np.expm1(-np.exp(d * theta - _SHIFT)))
