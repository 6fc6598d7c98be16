"""The Rasch model: P = logistic(θ − b)."""

import numpy as np

from ogive.engine.arrays import Floats
from ogive.engine.models.base import log_logistic_pair
from ogive.engine.models.dichotomous import Dichotomous


class Rasch(Dichotomous):
    """The Rasch model, whose one parameter is b."""

    name = "rasch"
    family: str | None = "rasch"
    has_linear_log_odds = True
    parameter_names: tuple[str, ...] = ("b",)

    def logs(self, z: Floats, shape: Floats) -> Floats:
        """Return log(1 − P) and log P."""
        return log_logistic_pair(z)

    def slopes(self, z: Floats, shape: Floats, logs: Floats) -> Floats:
        """Return the derivatives of `logs` in z, which are −P and 1 − P."""
        q, p = np.exp(logs)
        return np.array([-p, q])

    def curvatures(self, z: Floats, shape: Floats, slopes: Floats) -> Floats:
        """Return the second derivatives of `logs` in z, which are both −P (1 − P)."""
        return slopes * slopes[::-1]

    def quantile(self, p: Floats, shape: Floats) -> Floats:
        """Return the z at which P = p, which is the logit of p."""
        return np.log(p / (1 - p))
