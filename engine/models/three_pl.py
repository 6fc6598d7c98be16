"""The three-parameter logistic model: P = c + (1 − c) logistic(a(θ − b))."""

import numpy as np

from ogive.engine.arrays import Floats
from ogive.engine.models.base import capped_exp, log_logistic, log_logistic_pair
from ogive.engine.models.dichotomous import Dichotomous


class ThreePL(Dichotomous):
    """The three-parameter logistic model, whose `shape` is the lower asymptote c."""

    name = "3pl"
    parameter_names = ("a", "b", "c")

    def logs(self, z: Floats, shape: Floats) -> Floats:
        """Return log(1 − P) and log P."""
        logs = log_logistic_pair(z) + np.log1p(-shape)
        with np.errstate(divide="ignore"):  # c may be 0
            logs[1] = np.minimum(np.logaddexp(np.log(shape), logs[1]), 0)
        return logs

    def slopes(self, z: Floats, shape: Floats, logs: Floats) -> Floats:
        """Return the derivatives of `logs` in z."""
        knows = log_logistic(z)
        return np.array([-np.exp(knows), np.exp(knows + logs[0] - logs[1])])

    def curvatures(self, z: Floats, shape: Floats, slopes: Floats) -> Floats:
        """Return the second derivatives of `logs` in z."""
        return slopes * (-np.tanh(z / 2) - slopes)

    def shape_slopes(self, z: Floats, shape: Floats, logs: Floats) -> Floats:
        """Return the derivatives of `logs` in c."""
        return np.array([-np.ones_like(z), capped_exp(logs[0] - logs[1])]) / (1 - shape)

    def chance(self, z: Floats, shape: Floats) -> Floats:
        """Return P, without the cost of `logs`."""
        return shape + (1 - shape) * np.exp(log_logistic(z))

    def quantile(self, p: Floats, shape: Floats) -> Floats:
        """Return the z at which P = p, or NaN if p is not above c."""
        return np.log(np.where(p > shape, p - shape, np.nan) / (1 - p))
