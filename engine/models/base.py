"""What a response model must supply.

A curve with m + 1 categories has m steps. Each step has an a, a difficulty b and at most one more
parameter, its `shape`, and all the steps of a curve have the same a. They travel as `values`, a
(3, T) array, where a is 1 and shape is 0 in a model that lacks them. A model turns the steps'
z = a(θ − b) into the log-probability of each category, which is finite for any finite z.

Shapes here are for n curves that have the same scores.
"""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from ogive.engine.arrays import Floats

A, B, SHAPE = range(3)
ROWS = {"a": A, "b": B, "c": SHAPE, "xi": SHAPE}

# No exponent goes above this, so that sums and products with zero stay finite. A response whose
# log-probability is -exp(200) is as impossible as one at -inf.
MAX_EXPONENT = 200.0


class Steps(NamedTuple):
    """The parameters of n curves of m steps each, and their z at Q abilities."""

    z: Floats  # (m, n, Q)
    a: Floats  # (n, 1)
    b: Floats  # (m, n, 1)
    shape: Floats  # (n, 1)
    points: Floats  # (m + 1, 1, 1): of the categories


class Model(ABC):
    """A response model, which turns steps into the log-probability of each category."""

    name: str
    parameter_names: tuple[str, ...]
    # One-parameter models of one family measure θ in the same unit. None where items have slopes.
    family: str | None = None
    schedule_effects: tuple[str, ...] = ("ordered", "free", "separate", "none")
    scheduled_parameter = "b"
    gives_partial_credit = False
    has_ordered_steps = False
    has_linear_log_odds = False
    # Whether the lowest category's log-probability falls so fast that subtracting it loses digits.
    has_steep_failure = False

    @abstractmethod
    def category_logs(self, steps: Steps) -> Floats:
        """Return log P of each category: (m + 1, n, Q)."""

    @abstractmethod
    def category_slopes(self, steps: Steps, logs: Floats) -> Floats:
        """Return the derivatives of `category_logs` as every z rises together: (m + 1, n, Q)."""

    @abstractmethod
    def category_curvatures(self, steps: Steps, logs: Floats, slopes: Floats) -> Floats:
        """Return the second derivatives of `category_logs` as every z rises together."""

    @abstractmethod
    def step_slopes(self, steps: Steps, logs: Floats) -> Floats:
        """Return the derivatives of `category_logs` in each step's own z: (m + 1, m, n, Q)."""

    def shape_slopes(self, z: Floats, shape: Floats, logs: Floats) -> Floats:
        """Return the derivatives of `category_logs` in the shape parameter: (m + 1, n, Q)."""
        return np.zeros_like(logs)

    def expected_score(self, steps: Steps) -> Floats:
        """Return each curve's expected points: (n, Q)."""
        return np.asarray((np.exp(self.category_logs(steps)[1:]) * steps.points[1:]).sum(axis=0))

    def midpoint(self, steps: Steps) -> Floats:
        """Return what must be added to z to expect half the maximum score, or NaN: (n, Q)."""
        reach = np.abs(steps.z).max(axis=0) + 6
        move: Floats = np.zeros_like(reach)
        for _ in range(56):  # bisection, down to rounding error
            expected = self.expected_score(steps._replace(z=steps.z + move))
            reach = reach / 2
            move += reach * np.sign(steps.points[-1] / 2 - expected)
        return move

    def steepness(self, scores: tuple[float, ...]) -> float:
        """Return how many times sharper than logistic(z) the curve's features can be."""
        return 1.0

    def typical_slope(self, scores: tuple[float, ...]) -> float:
        """Return the a of an item that is about as good as a right-or-wrong item with a = 1."""
        return 1.0

    @property
    def has_slope(self) -> bool:
        """Whether each item has an `a` of its own."""
        return "a" in self.parameter_names

    def __repr__(self) -> str:
        return f"<model {self.name}>"


def log_logistic(z: Floats) -> Floats:
    """Return log(1 / (1 + exp(−z))), without overflow."""
    return np.asarray(np.minimum(z, 0) - np.log1p(np.exp(-np.abs(z))))


def log_logistic_pair(z: Floats) -> Floats:
    """Return log logistic(−z) and log logistic(z), stacked, for the cost of one exponential."""
    both = np.array([-z, z])
    np.minimum(both, 0, out=both)
    both -= np.log1p(np.exp(both[0] + both[1]))
    return both


def capped_exp(x: Floats) -> Floats:
    """Return exp(x), with x held at or below `MAX_EXPONENT`."""
    return np.exp(np.minimum(x, MAX_EXPONENT))
