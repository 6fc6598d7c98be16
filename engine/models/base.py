"""What a response model must supply, and what follows from it.

Every model is a rising function of z = a(θ − b) and of at most one more parameter, its
`shape`. Curves travel as `values`, a (3, C) array of a, b and shape, where a is 1 and shape is
0 in a model that lacks them. Everything is in log space, and finite for any finite z.
"""

from abc import ABC, abstractmethod

import numpy as np

from ogive.engine.arrays import Floats
from ogive.engine.errors import EngineError
from ogive.engine.responses import Outcome

A, B, SHAPE = range(3)
ROWS = {"a": A, "b": B, "c": SHAPE, "xi": SHAPE}

# No exponent goes above this, so that sums and products with zero stay finite. A response whose
# log-probability is -exp(200) is as impossible as one at -inf.
MAX_EXPONENT = 200.0


class Model(ABC):
    name: str
    parameter_names: tuple[str, ...]
    schedule_effects: tuple[str, ...] = ("ordered", "free", "separate", "none")
    scheduled_parameter = "b"
    # The outcome whose log-probability falls more gently, so that subtracting it loses no digits.
    mild_outcome = Outcome.WRONG
    has_linear_log_odds = False

    @abstractmethod
    def logs(self, z: Floats, shape: Floats) -> Floats:
        """log(1 − P) and log P, stacked on a new first axis."""

    @abstractmethod
    def slopes(self, z: Floats, shape: Floats, logs: Floats) -> Floats:
        """The derivatives of `logs` in z."""

    @abstractmethod
    def curvatures(self, z: Floats, shape: Floats, slopes: Floats) -> Floats:
        """The second derivatives of `logs` in z."""

    @abstractmethod
    def quantile(self, p: Floats, shape: Floats) -> Floats:
        """The z at which P = p, or NaN where the curve never gets there."""

    def shape_slopes(self, z: Floats, shape: Floats, logs: Floats) -> Floats:
        """The derivatives of `logs` in the shape parameter."""
        return np.zeros_like(logs)

    @property
    def has_slope(self) -> bool:
        """Whether items have an `a`. Without one, the population's SD takes its place."""
        return "a" in self.parameter_names

    def log_probabilities(self, values: Floats, theta: Floats) -> Floats:
        """log(1 − P) and log P, (2, C, Q). `theta` is (Q,), or (C, Q) to vary by curve."""
        a, b, shape = values[:, :, None]
        return self.logs(a * (theta - b), shape)

    def theta_derivatives(self, values: Floats, theta: Floats) -> tuple[Floats, Floats, Floats]:
        """`log_probabilities`, with their first and second derivatives in θ."""
        a, b, shape = values[:, :, None]
        z = a * (theta - b)
        logs = self.logs(z, shape)
        slopes = self.slopes(z, shape, logs)
        return logs, a * slopes, a**2 * self.curvatures(z, shape, slopes)

    def information(self, values: Floats, theta: Floats) -> Floats:
        """Fisher information about θ, (C, Q): P'² / (P(1 − P))."""
        a, b, shape = values[:, :, None]
        z = a * (theta - b)
        wrong, right = self.slopes(z, shape, self.logs(z, shape))
        return np.asarray(-(a**2) * wrong * right)

    def rescale(self, values: Floats, slope: float, shift: float) -> Floats:
        """The same curves on the scale θ' = slope × θ + shift."""
        if slope <= 0 or (slope != 1 and not self.has_slope):
            raise EngineError(f"The scale of {self.name} cannot be stretched by {slope:g}.")
        return np.stack([values[A] / slope, values[B] * slope + shift, values[SHAPE]])

    def __repr__(self) -> str:
        return f"<model {self.name}>"


def log_logistic(z: Floats) -> Floats:
    """log logistic(−z) and log logistic(z), from one exponential."""
    both = np.stack([-z, z])
    np.minimum(both, 0, out=both)
    both -= np.log1p(np.exp(-np.abs(z)))
    return both


def capped_exp(x: Floats) -> Floats:
    return np.exp(np.minimum(x, MAX_EXPONENT))
