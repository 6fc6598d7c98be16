"""The logistic positive exponent model: P = logistic(a(θ − b)) ^ xi."""

import numpy as np

from ogive.engine.arrays import Floats
from ogive.engine.models.base import MAX_EXPONENT, log_logistic, log_logistic_pair
from ogive.engine.models.dichotomous import Dichotomous


class Lpe(Dichotomous):
    """The logistic positive exponent model, whose `shape` is xi."""

    name = "lpe"
    parameter_names = ("a", "b", "xi")
    schedule_effects = ("ordered", "free", "linear", "separate", "none")
    scheduled_parameter = "xi"

    def logs(self, z: Floats, shape: Floats) -> Floats:
        """Return log(1 − P), and log P = xi × log logistic(z)."""
        # Far to the right log P underflows, while log(1 − P) goes on as log xi − z.
        held = np.minimum(z, MAX_EXPONENT)
        log_p = shape * log_logistic(held)
        return np.array([np.log(-np.expm1(log_p)) - (z - held), log_p])

    def slopes(self, z: Floats, shape: Floats, logs: Floats) -> Floats:
        """Return the derivatives of `logs` in z."""
        log_fails = logs[1] / shape - z  # log logistic(−z)
        return np.array([-shape * np.exp(log_fails + logs[1] - logs[0]), shape * np.exp(log_fails)])

    def curvatures(self, z: Floats, shape: Floats, slopes: Floats) -> Floats:
        """Return the second derivatives of `logs` in z."""
        fails, passes = np.exp(log_logistic_pair(z))
        return np.asarray(slopes * (shape * fails - slopes - passes))

    def shape_slopes(self, z: Floats, shape: Floats, logs: Floats) -> Floats:
        """Return the derivatives of `logs` in xi."""
        right = logs[1] / shape
        return np.array([right * np.exp(logs[1]) / np.expm1(logs[1]), right])

    def chance(self, z: Floats, shape: Floats) -> Floats:
        """Return P, without the cost of log(1 − P)."""
        return np.exp(shape * log_logistic(z))

    def quantile(self, p: Floats, shape: Floats) -> Floats:
        """Return the z at which P = p, which is the logit of p ^ (1 / xi)."""
        return -np.log(np.expm1(-np.log(p) / shape))
