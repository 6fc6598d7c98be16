"""The distribution of ability. Each family is written for u = (θ − mean) / sd."""

from dataclasses import dataclass
from math import log, pi, sqrt

import numpy as np

from ogive.engine.arrays import Floats
from ogive.engine.errors import EngineError

MIN_SD, MAX_SD = 0.1, 5.0
MAX_MEAN = 20.0


class Normal:
    """The standard normal distribution."""

    mode = 0.0
    max_spacing = 0.5  # of a grid that integrates the density itself to rounding error

    def log_density(self, u: Floats) -> Floats:
        """Return the log of the density at u."""
        return -0.5 * (u**2 + log(2 * pi))

    def derivatives(self, u: Floats) -> tuple[Floats, Floats]:
        """Return the first and second derivatives of `log_density`."""
        return -u, -np.ones_like(u)

    def span(self, depth: float) -> tuple[float, float]:
        """Return an interval outside which the log-density is more than `depth` below its peak."""
        return -sqrt(2 * depth), sqrt(2 * depth)

    def sample(self, rng: np.random.Generator, size: int) -> Floats:
        """Draw `size` values of u."""
        return rng.standard_normal(size)


class Gumbel:
    """The Gumbel distribution of maxima, with mean 0 and SD 1. Its long tail is on the right."""

    scale = sqrt(6) / pi
    mode = -np.euler_gamma * scale
    max_spacing = 0.25

    def log_density(self, u: Floats) -> Floats:
        """Return the log of the density at u."""
        x = self._reduced(u)
        return np.asarray(-x - np.exp(-x) - log(self.scale))

    def derivatives(self, u: Floats) -> tuple[Floats, Floats]:
        """Return the first and second derivatives of `log_density`."""
        fall = np.exp(-self._reduced(u))
        return (fall - 1) / self.scale, -fall / self.scale**2

    def span(self, depth: float) -> tuple[float, float]:
        """Return an interval outside which the log-density is more than `depth` below its peak."""
        left = log(depth + 1 + log(2 * depth + 2))
        return self.mode - self.scale * left, self.mode + self.scale * (depth + 1)

    def sample(self, rng: np.random.Generator, size: int) -> Floats:
        """Draw `size` values of u."""
        return rng.gumbel(self.mode, self.scale, size)

    def _reduced(self, u: Floats) -> Floats:
        return np.maximum((u - self.mode) / self.scale, -600)  # below that, exp would overflow


Family = Normal | Gumbel
FAMILIES: dict[str, Family] = {"normal": Normal(), "gumbel": Gumbel()}


@dataclass(frozen=True, slots=True)
class Population:
    """A distribution of ability, normal or Gumbel.

    `mean` and `sd` are moments in every family: the textbook Gumbel's are 0.577 and 1.283.
    """

    family: str = "normal"
    mean: float = 0.0
    sd: float = 1.0

    def __post_init__(self) -> None:
        if self.family not in FAMILIES:
            raise EngineError(f"The population's family must be one of {', '.join(FAMILIES)}.")
        if not abs(self.mean) <= MAX_MEAN:
            raise EngineError(f"The population's mean must be within ±{MAX_MEAN:g}.")
        if not MIN_SD <= self.sd <= MAX_SD:
            raise EngineError(f"The population's SD must be from {MIN_SD:g} to {MAX_SD:g}.")

    @property
    def standard(self) -> Family:
        """The same family, with mean 0 and SD 1."""
        return FAMILIES[self.family]

    def moved(self, mean: float, sd: float) -> "Population":
        """Return the same family, as near to this mean and SD as the limits allow."""
        mean, sd = min(max(mean, -MAX_MEAN), MAX_MEAN), min(max(sd, MIN_SD), MAX_SD)
        return Population(self.family, mean, sd)

    def theta(self, u: Floats) -> Floats:
        """Convert standard units to θ."""
        return self.mean + self.sd * u

    def log_density(self, theta: Floats) -> Floats:
        """Return the log of the density at θ."""
        return self.standard.log_density((theta - self.mean) / self.sd) - log(self.sd)

    def derivatives(self, theta: Floats) -> tuple[Floats, Floats]:
        """Return the first and second derivatives of `log_density`."""
        first, second = self.standard.derivatives((theta - self.mean) / self.sd)
        return first / self.sd, second / self.sd**2
