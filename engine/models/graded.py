"""Samejima's graded response model: P(X ≥ k) = logistic(a(θ − b[k])), with b rising.

A category's probability is a difference of two such curves. It is computed as the product

    P(k) = logistic(z[k]) × logistic(−z[k + 1]) × (1 − exp(z[k + 1] − z[k]))

which loses no digits in either tail.
"""

import numpy as np

from ogive.engine.arrays import Floats
from ogive.engine.models.base import Model, Steps, log_logistic_pair

_NARROWEST = 1e-12  # in z; two steps that are pressed against a limit can coincide


class Graded(Model):
    """The graded response model, with a slope and rising steps."""

    name = "graded"
    parameter_names = ("a", "b")
    gives_partial_credit = True
    has_ordered_steps = True

    def category_logs(self, steps: Steps) -> Floats:
        """Return log P of each category, as the sum of the logs of its three factors."""
        fails, passes = log_logistic_pair(steps.z)
        logs = _by_category(passes, fails)
        logs[1:-1] += np.log(-np.expm1(-_widths(steps)))
        return logs

    def category_slopes(self, steps: Steps, logs: Floats) -> Floats:
        """Return the derivatives of `category_logs` as every z rises together."""
        fails, passes = np.exp(log_logistic_pair(steps.z))
        return _by_category(fails, -passes)

    def category_curvatures(self, steps: Steps, logs: Floats, slopes: Floats) -> Floats:
        """Return the second derivatives of `category_logs` as every z rises together."""
        bends = -np.exp(log_logistic_pair(steps.z).sum(axis=0))
        return _by_category(bends, bends)

    def step_slopes(self, steps: Steps, logs: Floats) -> Floats:
        """Return the derivatives in each step's z, which moves only the categories beside it."""
        fails, passes = np.exp(log_logistic_pair(steps.z))
        widening = 1 / np.expm1(_widths(steps))
        fails[:-1] += widening
        passes[1:] += widening
        slopes, step = np.zeros((len(logs), *steps.z.shape)), np.arange(len(steps.z))
        slopes[step + 1, step], slopes[step, step] = fails, -passes
        return slopes


def _widths(steps: Steps) -> Floats:
    return np.maximum(steps.a * np.diff(steps.b, axis=0), _NARROWEST)


def _by_category(entering: Floats, leaving: Floats) -> Floats:
    """For each category, a term of the step into it plus one of the step out of it."""
    found = np.zeros((len(entering) + 1, *entering.shape[1:]))
    found[1:] = entering
    found[:-1] += leaving
    return found
