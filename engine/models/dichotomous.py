"""Right-or-wrong models: P is a rising function of one step's z, and of its shape."""

from abc import abstractmethod

import numpy as np

from ogive.engine.arrays import Floats
from ogive.engine.models.base import Model, Steps


class Dichotomous(Model):
    """A model of items with two categories. z is (n, Q), and `shape` is (n, 1)."""

    @abstractmethod
    def logs(self, z: Floats, shape: Floats) -> Floats:
        """Return log(1 − P) and log P, stacked on a new first axis."""

    @abstractmethod
    def slopes(self, z: Floats, shape: Floats, logs: Floats) -> Floats:
        """Return the derivatives of `logs` in z."""

    @abstractmethod
    def curvatures(self, z: Floats, shape: Floats, slopes: Floats) -> Floats:
        """Return the second derivatives of `logs` in z."""

    @abstractmethod
    def quantile(self, p: Floats, shape: Floats) -> Floats:
        """Return the z at which P = p, or NaN where the curve never gets there."""

    def chance(self, z: Floats, shape: Floats) -> Floats:
        """Return P. A model whose `logs` are costly overrides this."""
        return np.asarray(np.exp(self.logs(z, shape)[1]))

    def expected_score(self, steps: Steps) -> Floats:
        """Return P times the item's points."""
        return np.asarray(steps.points[1] * self.chance(steps.z[0], steps.shape))

    def category_logs(self, steps: Steps) -> Floats:
        """Return the `logs` of the one step."""
        return self.logs(steps.z[0], steps.shape)

    def category_slopes(self, steps: Steps, logs: Floats) -> Floats:
        """Return the `slopes` of the one step."""
        return self.slopes(steps.z[0], steps.shape, logs)

    def category_curvatures(self, steps: Steps, logs: Floats, slopes: Floats) -> Floats:
        """Return the `curvatures` of the one step."""
        return self.curvatures(steps.z[0], steps.shape, slopes)

    def step_slopes(self, steps: Steps, logs: Floats) -> Floats:
        """Return `category_slopes`, with an axis for the one step."""
        return self.category_slopes(steps, logs)[:, None]

    def midpoint(self, steps: Steps) -> Floats:
        """Return the distance from z to the `quantile` of one half."""
        return np.asarray(self.quantile(np.full_like(steps.shape, 0.5), steps.shape) - steps.z[0])
