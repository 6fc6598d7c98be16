"""From θ to what a candidate is told: a scale score and a level."""

from bisect import bisect_right
from dataclasses import dataclass
from math import floor, inf

import numpy as np

from ogive.engine.arrays import Floats

# Far finer than a score's accuracy, and hides the last bits, which vary with the size of a batch.
THETA_DECIMALS = 9


@dataclass(frozen=True, slots=True)
class Scale:
    """A linear reporting scale, with limits and rounding. By default it reports θ itself."""

    slope: float = 1.0
    intercept: float = 0.0
    min: float = -inf
    max: float = inf
    decimals: int = THETA_DECIMALS

    def score(self, theta: float) -> float:
        """Convert θ to the scale, round it with halves going up, and hold it within the limits."""
        steps = 10**self.decimals
        rounded: float = floor((self.slope * theta + self.intercept) * steps + 0.5) / steps
        return self.min if rounded < self.min else self.max if rounded > self.max else rounded

    def theta(self, score: float) -> float:
        """Convert a score on the scale back to θ."""
        return (score - self.intercept) / self.slope


@dataclass(frozen=True, slots=True)
class Cuts:
    """Cut scores on a scale, rising. Levels come from the rounded score, so the two agree."""

    scale: Scale
    scores: tuple[float, ...]

    def reached(self, scale_score: float) -> int:
        """Count the cuts that a scale score reaches."""
        return bisect_right(self.scores, scale_score)

    @property
    def thresholds(self) -> Floats:
        """The lowest θ that rounds up to each cut."""
        half_step = 0.5 / 10**self.scale.decimals
        return np.array([self.scale.theta(score - half_step) for score in self.scores])
