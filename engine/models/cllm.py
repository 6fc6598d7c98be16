"""The complementary log-log model: P = 1 − exp(−exp(θ − b))."""

import numpy as np

from ogive.engine.arrays import Floats
from ogive.engine.models.base import MAX_EXPONENT, capped_exp
from ogive.engine.models.dichotomous import Dichotomous


class Cllm(Dichotomous):
    """The complementary log-log model, whose one parameter is b."""

    name = "cllm"
    parameter_names = ("b",)
    family = "cllm"
    has_steep_failure = True

    def logs(self, z: Floats, shape: Floats) -> Floats:
        """Return log(1 − P) = −exp(z), and log P."""
        # Far to the left exp(z) underflows, while log P goes on as z.
        held = np.maximum(z, -MAX_EXPONENT)
        log_q = -capped_exp(held)
        return np.array([log_q, np.log(-np.expm1(log_q)) + (z - held)])

    def slopes(self, z: Floats, shape: Floats, logs: Floats) -> Floats:
        """Return the derivatives of `logs` in z."""
        return np.array([logs[0], np.exp(z + logs[0] - logs[1])])

    def curvatures(self, z: Floats, shape: Floats, slopes: Floats) -> Floats:
        """Return the second derivatives of `logs` in z."""
        wrong, right = slopes
        return np.array([wrong, right * (1 + wrong - right)])

    def quantile(self, p: Floats, shape: Floats) -> Floats:
        """Return the z at which P = p, which is log(−log(1 − p))."""
        return np.log(-np.log1p(-p))
